"""usage: check.py TYCHO LIBRARY

Runs one of Debian's Lua libraries over a few megabytes. Tycho must print what lua5.4 prints, with and without both
profilers, and each profile must name a function of the library at its defining line. Leaves LIBRARY.cpuprofile and
LIBRARY.heapprofile in the current folder, each beside a .expect file with the row that DevTools should show.
"""
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

PROGRAMS = Path(__file__).resolve().parents[2] / "bench" / "real"
MODULES = Path("/usr/share/lua/5.4")


@dataclass
class Function:
    name: str
    file: str

    def find_line(self) -> int:
        lines = (MODULES / self.file).read_text("utf-8").splitlines()
        starts = (f"function {self.name}(", f"{self.name} = function(")
        return next(number for number, line in enumerate(lines, 1)
                    if line.replace(" (", "(").strip().removeprefix("local ").startswith(starts))


@dataclass
class Case:
    scale: int
    busy: Function
    allocating: Function


CASES = {
    "dkjson": Case(5, Function("scanstring", "dkjson.lua"), Function("scantable", "dkjson.lua")),
    "penlight": Case(8, Function("writeit", "pl/pretty.lua"), Function("pretty.write", "pl/pretty.lua")),
}


def walk(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in node["children"]:
        yield from walk(child)


def check_profile(path: Path, function: Function) -> None:
    profile = json.loads(path.read_text("utf-8"))
    nodes = profile["nodes"] if "nodes" in profile else walk(profile["head"])
    frames = {(frame["functionName"], frame["url"], frame["lineNumber"] + 1)
              for frame in (node["callFrame"] for node in nodes)}
    line = function.find_line()
    if (function.name, str(MODULES / function.file), line) not in frames:
        sys.exit(f"{path} lacks {function.name} at {function.file}:{line}; it has {sorted(frames)}")
    Path(f"{path}.expect").write_text(f"{function.name} {Path(function.file).name}:{line}\n", "utf-8")


def main() -> None:
    tycho, library = sys.argv[1:]
    case = CASES[library]
    cpu_profile, heap_profile = Path(f"{library}.cpuprofile"), Path(f"{library}.heapprofile")
    cpu_profile.unlink(missing_ok=True)
    heap_profile.unlink(missing_ok=True)

    def run(*interpreter: str) -> bytes:
        return subprocess.check_output([*interpreter, str(PROGRAMS / f"{library}.lua"), str(case.scale)])

    expected = run("lua5.4")
    if len(expected) < 2_000_000:
        sys.exit(f"lua5.4 printed only {len(expected)} bytes")
    profilers = ["--cpu-prof", f"--cpu-prof-name={cpu_profile}", "--heap-prof", f"--heap-prof-name={heap_profile}",
                 "--heap-prof-interval=65536"]
    for command in ([tycho], [tycho, *profilers]):
        if run(*command) != expected:
            sys.exit(f"{' '.join(command)} does not print what lua5.4 prints")
    check_profile(cpu_profile, case.busy)
    check_profile(heap_profile, case.allocating)


if __name__ == "__main__":
    main()
