"""The group that measures wait profiles: how true they are, what they cost, and the pauses of their routes."""
import os
import re
import statistics
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from race import BenchmarkError, run
from settings import BENCH, Settings
from table import Table

SCRIPT = str(BENCH / "special" / "waits.lua")


def report_server(settings: Settings) -> None:
    """The servers with and without the flag run at once on one core, and the median pair is shown."""
    core = str(max(os.sched_getaffinity(0)))

    def serve(flags: list[str]) -> tuple[float, float, str]:
        done = subprocess.run(["taskset", "--cpu-list", core, *settings.tycho, *flags, SCRIPT, "server",
                               str(2 * settings.scale)], capture_output=True, text=True, check=True)
        requests, seconds, share = map(float, done.stdout.split())
        return seconds / requests, share, done.stderr

    costs = []
    for turn in range(6):
        step = 1 if turn % 2 else -1  # each starts first as often as the other
        with ThreadPoolExecutor() as pool:
            plain, recorded = list(pool.map(serve, [[], ["--wait-top"]][::step]))[::step]
        costs.append(100 * (recorded[0] / plain[0] - 1))
    expected, found = recorded[1], float(re.findall(r"(?m)^ *([\d.]+)% .* charge ", recorded[2])[0])
    Table("--wait-top", "% by the clock", "% in the profile", "% more CPU time").add(
        "server", {"% by the clock": expected, "% in the profile": found, "% more CPU time": statistics.median(costs)})
    if abs(found - expected) > settings.points:
        raise BenchmarkError("the wait profile is too far off")


def report_switches(settings: Settings) -> None:
    recording = [*settings.tycho, "--wait-prof", "--wait-prof-name=/dev/null"]
    commands = {"off ns": settings.tycho, "recording ns": recording, "lua5.4 ns": ["lua5.4"]}
    count = str(int(5e6 * settings.scale))
    Table("switches", *commands).add("yield and resume", {
        heading: float(run([*command, SCRIPT, "switches", count]).output) for heading, command in commands.items()})


def report_pauses(settings: Settings) -> None:
    table = Table("200,000 coroutines", "pause ms")
    for route in ("goroutine", "block"):
        command = [*settings.tycho, "--pprof=0", str(BENCH / "special" / "scrape.lua"), str(settings.scale), "threads",
                   "generational"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert process.stdout is not None and process.stderr is not None
            url = process.stderr.readline().split()[-1] + route
            stop_file = Path(process.stdout.readline().strip())
            try:
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as reply:
                    gave_up = b"could not be reached" in reply.read()
            finally:
                stop_file.unlink()
            table.add(route, {"pause ms": 1000 * float(process.stdout.readline().split()[1])})
        if gave_up:
            raise BenchmarkError(f"the scrape of {route} gave up")


def report_waits(settings: Settings, _: list[str]) -> None:
    report_server(settings)
    report_switches(settings)
    report_pauses(settings)
