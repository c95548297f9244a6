"""Reads the CPU profiles that a test has had written."""
import json
from pathlib import Path
from typing import Any

from command import CommandTest

READY = "print('ready') io.stdout:flush() "


def work(name: str) -> str:
    """Lua code that keeps a function of that name busy for long enough to be sampled."""
    loop = "repeat for _ = 1, 1e4 do end until os.clock() - t > 0.08"
    return f"local function {name}() local t = os.clock() {loop} end {name}() "


def read_stacks(path: Path) -> set[str]:
    """Checks a .cpuprofile's structure, and returns the path of names to each node."""
    profile: dict[str, Any] = json.loads(path.read_bytes().decode("utf-8"))
    nodes = {node["id"]: node for node in profile["nodes"]}
    times = [profile["startTime"], profile["endTime"], *profile["timeDeltas"]]
    assert all(isinstance(value, int) and value >= 0 for value in times)
    assert profile["startTime"] + sum(profile["timeDeltas"]) <= profile["endTime"]
    assert len(profile["samples"]) == len(profile["timeDeltas"]) and set(profile["samples"]) <= set(nodes)
    stacks = set()
    pending = [(child, "") for child in profile["nodes"][0].get("children", [])]
    while pending:
        node_id, above = pending.pop()
        stack = above + (nodes[node_id]["callFrame"]["functionName"] or "(anonymous)")
        stacks.add(stack)
        pending += [(child, stack + ";") for child in nodes[node_id].get("children", [])]
    return stacks


def read_jobs(path: Path) -> set[str]:
    return {name for stack in read_stacks(path) for name in stack.split(";") if name.startswith("job")}


class ProfilingTest(CommandTest):
    def profiles(self) -> list[Path]:
        return sorted(self.folder.rglob("*.cpuprofile"))

    def only_profile(self) -> Path:
        self.assertEqual(len(self.profiles()), 1, self.profiles())
        return self.profiles()[0]

    def expect_jobs(self, *jobs: str) -> None:
        """There is one file for each job, and it holds no other."""
        self.assertEqual(sorted(sorted(read_jobs(path)) for path in self.profiles()), [[job] for job in sorted(jobs)])
