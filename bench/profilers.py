"""The groups that measure the profilers: how true they are, and what they cost."""
import os
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from race import BenchmarkError, Command, run, run_with_memory
from settings import BENCH, Settings, check_host_libraries
from table import Table
from tier import list_programs


def on_cores(count: int, command: Command) -> Command:
    return ["taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[-count:])), *command]


def report_accuracy(settings: Settings, _: list[str]) -> None:
    check_host_libraries(settings)
    commands = {"busy": settings.host("script", str(BENCH / "special" / "accuracy.lua"), str(settings.scale),
                                      on_tycho=True)}
    for load, state_count in (("server", 1), ("states", 3), ("50-hertz", 1), ("60-hertz", 1)):
        commands[load] = settings.server("--preload-modules", state_count, 8, "bursts.lua", load)
    misses = []
    for load, command in commands.items():
        for cores in (1, 2):
            table = Table(f"{load}, {cores} core{'s' * (cores > 1)}", "% by the clock", "% in the profile")
            rows = run(on_cores(cores, command)).output.decode().splitlines()
            for name, expected, found in (row.split() for row in rows if not row[0].isdigit()):
                table.add(name, {"% by the clock": float(expected), "% in the profile": float(found)})
                if abs(float(found) - float(expected)) > settings.points * (2 if float(expected) == 100 else 1):
                    misses.append(f"{name} ({load}, on {cores})")
    if misses:
        raise BenchmarkError(f"the profile is too far off for {', '.join(misses)}")


def report_states(settings: Settings, _: list[str]) -> None:
    """Runs with and without the profiler alternate, and the median pair is shown."""
    def measure(flags: str, cores: int, state_count: int, seconds: float, size: str) -> tuple[int, float, float]:
        command = settings.server(flags, state_count, seconds, "requests.lua", size)
        calls, thread, process = run(on_cores(cores, command)).output.split()
        return int(calls), float(thread), float(process)

    # On one core, the sampler's own time is taken from the program too.
    def measure_call(flags: str, cores: int, state_count: int, size: str) -> float:
        calls, thread, process = measure(flags, cores, state_count, 1, size)
        return (process if cores == 1 else thread) / calls

    def measure_cost(flags: str, cores: int, state_count: int, size: str) -> float:
        pairs = ([measure_call(each, cores, state_count, size) for each in ("", flags)] for _ in range(9))
        return 100 * (statistics.median(profiled / plain for plain, profiled in pairs) - 1)

    table = Table("--cpu-prof", "% on 1 core", "% on 2 cores", "% of a core")
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--cpu-prof --diagnostic-dir={folder}"
        rows = ("1 state", 1, "10000"), ("1000 states", 1000, "10000"), ("1000, tiny calls", 1000, "10")
        for name, count, size in rows:
            table.add(name, {heading: measure_cost(flags, cores, count, size)
                             for cores, heading in enumerate(table.headings[:2], 1)})
        table.add("1000 idle", {"% of a core": 100 * measure(flags, 2, 1000, 5, "idle")[2] / (5 * settings.scale)})


def report_recording(settings: Settings, _: list[str]) -> None:
    """Whole runs, which unlike slices also pay for the polls in machine code and for writing the profile.

    Runs with and without the profiler alternate, and the median pair of wall times is shown.
    """
    def time_run(cores: int, arguments: Command) -> float:
        started = time.perf_counter()
        run(on_cores(cores, [*settings.tycho, *arguments]), keep_output=False)
        return time.perf_counter() - started

    def measure(cores: int, arguments: Command) -> float:
        ratios: list[float] = []
        deadline = time.monotonic() + settings.seconds / 2
        while not ratios or time.monotonic() < deadline:
            plain = time_run(cores, arguments)
            ratios.append(time_run(cores, ["--cpu-prof", "--cpu-prof-name=/dev/null", *arguments]) / plain)
        return statistics.median(ratios)

    for folder in ("kernels", "real"):
        table = Table(f"{folder}, recorded", "vs none, 2 cores", "vs none, 1 core")
        for name, arguments in list_programs(settings, folder).items():
            table.add(name, {heading: measure(cores, arguments) for cores, heading in zip((2, 1), table.headings)})
        table.finish()


def report_overhead(settings: Settings, _: list[str]) -> None:
    def measure(name: str, on_tycho: bool = True) -> float:
        return float(run(settings.host("script", str(BENCH / "special" / "overhead.lua"), name,
                                       on_tycho=on_tycho)).output)

    check_host_libraries(settings)
    table = Table("profiler", "% more wall time")
    for name in ("nothing", "cpu-1000us", "cpu-100us", "heap", "heap-peak"):
        table.add(name, {"% more wall time": measure(name)})
    hook, tracer = measure("hook", on_tycho=False), measure("tracer")
    Table("timing calls", "lua5.4 hook ns", "tracer ns", "vs hook").add(
        "added per call", {"lua5.4 hook ns": hook, "tracer ns": tracer, "vs hook": tracer / hook})
    Table("zones", "in a frame ns", "between ns").add(
        "from Lua", {"in a frame ns": measure("zone"), "between ns": measure("idle-zone")})


def report_snapshot(settings: Settings, _: list[str]) -> None:
    table = Table("heap snapshot", "CPU ms", "vs node time", "heap MB", "added MB", "vs heap")
    programs = {"node": ["node", str(BENCH / "special" / "snapshot.js"), str(settings.scale)],
                "tycho": [*settings.tycho, str(BENCH / "special" / "snapshot.lua"), str(settings.scale)]}
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, command in programs.items():
            without = run_with_memory(command)[1]
            output, result = run_with_memory([*command, f"{folder}/{name}.heapsnapshot"])
            heap_megabytes, seconds[name] = float(output.split()[0]) / 2**20, float(output.split()[1])
            added = result.peak_megabytes - without.peak_megabytes
            table.add(name, {"CPU ms": seconds[name] * 1000, "vs node time": seconds[name] / seconds["node"],
                             "heap MB": heap_megabytes, "added MB": added, "vs heap": added / heap_megabytes})


def report_scrape(settings: Settings, names: list[str]) -> None:
    """Beside each longest pause is that of a full collection of the same heap."""
    script = str(BENCH / "special" / "scrape.lua")
    table = Table("heap scrape", "heap MB", "scrape ms", "pause ms", "vs collect")
    for name in names:
        for mode in ("incremental", "generational"):
            command = [*settings.tycho, "--pprof=0", script, str(settings.scale), name, mode]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
                assert process.stdout is not None and process.stderr is not None
                url = process.stderr.readline().split()[-1] + "heap"
                stop_file = Path(process.stdout.readline().strip())
                started = time.monotonic()
                try:
                    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as reply:
                        was_marked = b"Heap profile: " not in reply.read()  # which begins the comment that says so
                    seconds = time.monotonic() - started
                finally:
                    stop_file.unlink()
                megabytes, pause, collection = map(float, process.stdout.readline().split())
            if not was_marked:
                raise SystemExit(f"the scrape of {name} gave up")
            table.add(f"{name.split('-')[1]} {mode[:3]}", {
                "heap MB": megabytes, "scrape ms": seconds * 1000, "pause ms": pause * 1000,
                "vs collect": pause / collection})
