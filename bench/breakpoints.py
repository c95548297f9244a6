"""The group that measures what an attached debugger costs, with breakpoints in code that does not run."""
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from race import BenchmarkError, run
from settings import BENCH, Settings
from table import Table

sys.path.append(str(BENCH.parent / "tests" / "inspector"))
from debugging import Debugger  # noqa: E402

BREAKPOINT_COUNT = 100
# In the program's own chunk, and from its second line on.
UNUSED = "function never_called()\n" + BREAKPOINT_COUNT * "print()\n" + "end\n"


def run_debugged(settings: Settings, script: Path) -> float:
    """Returns the CPU time of all its threads, with that of starting the server and setting the breakpoints."""
    with subprocess.Popen([*settings.tycho, "--inspect-brk=0", str(script), str(settings.scale)],
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        debugger = Debugger(process.stderr.readline().split()[-1])
        debugger.call("Runtime.runIfWaitingForDebugger")
        debugger.wait()
        requests = [debugger.send("Debugger.setBreakpointByUrl", url=str(script), lineNumber=1 + index)
                    for index in range(BREAKPOINT_COUNT)]
        placed = sum(len(debugger.reply(request)["result"]["locations"]) for request in requests)
        debugger.send("Debugger.resume")
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        debugger.close()
    if process.returncode != 0 or placed != BREAKPOINT_COUNT:
        raise BenchmarkError(f"{script.name} ended with status {process.returncode}, and had {placed} breakpoints")
    return float(usage.ru_utime + usage.ru_stime)


def race_debugged(settings: Settings, script: Path) -> list[float]:
    """As in race.py, the plain runs and the debugged ones share one core."""
    core, deadline = max(os.sched_getaffinity(0)), time.monotonic() + settings.seconds

    def repeat(is_debugged: bool) -> float:
        os.sched_setaffinity(0, {core})
        times: list[float] = []
        while not times or time.monotonic() < deadline:
            times.append(run_debugged(settings, script) if is_debugged else
                         run([*settings.tycho, str(script), str(settings.scale)], keep_output=False).cpu_seconds)
        return statistics.mean(times)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(repeat, (False, True)))


def report_breakpoints(settings: Settings, _: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder).resolve() / "program.lua"
        script.write_text(UNUSED)
        plain, debugged = race_debugged(settings, script)
        setup = debugged - plain
        print(f"Starting the server, attaching and setting the breakpoints take {1000 * setup:.1f} ms of CPU time.")
        table = Table("100 breakpoints", "plain ms", "debugged ms", "% more", "% without setup")
        for program in sorted(BENCH.glob("programs/*.lua")):
            script.write_bytes(UNUSED.encode() + program.read_bytes())
            plain, debugged = race_debugged(settings, script)
            table.add(program.stem, {"plain ms": 1000 * plain, "debugged ms": 1000 * debugged,
                                     "% more": 100 * (debugged / plain - 1),
                                     "% without setup": 100 * ((debugged - setup) / plain - 1)})
