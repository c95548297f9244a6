"""Times Tycho beside lua5.4 and `luajit -joff`, checks that all print the same, and prints the ratios.

Groups:
  programs  the programs in bench/programs/
  real      Debian's busted, dkjson, luacheck and Penlight
  api       the C API both ways, `load`, new states and start-up, against Debian's library and command
  memory    peak memory where it is hardest to keep low, and the smallest budget that a host can set
  shared    programs on the shared library, against the command
  allocator programs in a host with its own allocator, against Debian's library
  pause     the worst frame in incremental mode, with 200 MB live of each kind; and the longest pause with 500 MB
  accuracy  how well a CPU profile agrees with the clock; fails if it is too far off
  overhead  what the profilers and the frame tracer cost
  states    what --cpu-prof costs on one core, with one state and with a thousand
  snapshot  a heap snapshot of a million objects, against Node's
  scrape    the longest pause that a heap scrape causes, for each kind of large heap
  scaling   time and memory for ten times the work
  growth    likewise for huge expressions and data files, colliding keys and long chains, up to a million
"""
import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from race import BenchmarkError, Command, Result, race, run, run_with_memory

BENCH = Path(__file__).resolve().parent
LUA = ["lua5.4"]
LUAJIT = ["luajit", "-joff"]
PROGRAMS = {path.stem: path for path in sorted(BENCH.glob("programs/*.lua"))}
REAL_PROGRAMS = {path.stem: path for path in sorted(BENCH.glob("real/[!_]*.lua"))}
MEMORY_CASES = {path.stem: path for path in sorted(BENCH.glob("memory/*.lua"))}
HOST_WORKLOADS = ["c-to-lua", "lua-to-c", "userdata", "c-tables", "load", "new-state"]
SCRAPE_KINDS = ["records", "array", "hash", "weak", "threads", "stack", "code", "sites"]
SHARED_LIBRARY_PROGRAMS = ["calls", "methods", "strings", "garbage", "json"]
ALLOCATING_PROGRAMS = ["closures", "coroutines", "garbage", "json", "queries", "strings", "tables"]


@dataclass
class Settings:
    build: Path
    tycho: Command
    seconds: float
    scale: float
    use_luajit: bool
    points: float

    def host(self, *arguments: str, on_tycho: bool) -> Command:
        folder = self.build / "compat" if on_tycho else ""
        return ["env", f"LD_LIBRARY_PATH={folder}", "TYCHO_OPTIONS=--preload-modules", str(self.build / "bench_host"),
                *arguments]

    def server(self, flags: str, state_count: int, seconds: float, script: str, argument: str) -> Command:
        return ["env", f"LD_LIBRARY_PATH={self.build / 'compat'}", f"TYCHO_OPTIONS={flags}",
                str(self.build / "bench_server"), str(state_count), str(seconds * self.scale),
                str(BENCH / "special" / script), argument]


class Table:
    """Prints rows as they come. Columns whose heading starts with "vs" hold ratios, which `finish` sums up."""

    def __init__(self, title: str, *headings: str) -> None:
        self.headings = headings
        self.ratios: dict[str, list[float]] = {heading: [] for heading in headings if heading.startswith("vs")}
        print()
        self.print_cells(title, dict(zip(headings, headings)))

    def print_cells(self, name: str, cells: dict[str, str]) -> None:
        line = f"{name:<16}" + "".join(f"{cells.get(heading, ''):>{len(heading) + 3}}" for heading in self.headings)
        print(line.rstrip(), flush=True)

    def add(self, name: str, values: dict[str, float]) -> None:
        cells = {}
        for heading, value in values.items():
            if heading in self.ratios:
                self.ratios[heading].append(value)
                cells[heading] = f"{value:.2f}x"
            else:
                cells[heading] = f"{value:.1f}"
        self.print_cells(name, cells)

    def finish(self) -> None:
        summaries: dict[str, Callable[[list[float]], float]] = {
            "geometric mean": statistics.geometric_mean, "lowest": min, "highest": max}
        for name, summarize in summaries.items():
            cells = {heading: f"{summarize(ratios):.2f}x" for heading, ratios in self.ratios.items() if len(ratios) > 1}
            if cells:
                self.print_cells(name, cells)


def start_comparison(title: str) -> Table:
    return Table(title, "lua5.4 ms", "tycho ms", "vs lua5.4", "vs luajit", "lua5.4 MB", "tycho MB", "vs memory")


def compare(results: list[Result]) -> dict[str, float]:
    """Takes the results of lua5.4, Tycho and perhaps LuaJIT, in that order."""
    lua, tycho, *luajit = results
    values = {
        "lua5.4 ms": lua.cpu_seconds * 1000, "tycho ms": tycho.cpu_seconds * 1000,
        "vs lua5.4": lua.cpu_seconds / tycho.cpu_seconds,
        "lua5.4 MB": lua.peak_megabytes, "tycho MB": tycho.peak_megabytes,
        "vs memory": tycho.peak_megabytes / lua.peak_megabytes,
    }
    if luajit:
        values["vs luajit"] = luajit[0].cpu_seconds / tycho.cpu_seconds
    return values


def report_programs(settings: Settings, names: list[str]) -> None:
    table = start_comparison("programs")
    for name in names:
        interpreters = [LUA, settings.tycho]
        if settings.use_luajit and "-- Needs Lua 5.4." not in PROGRAMS[name].read_text("utf-8"):
            interpreters.append(LUAJIT)
        commands = [[*interpreter, str(PROGRAMS[name]), str(settings.scale)] for interpreter in interpreters]
        table.add(name, compare(race(commands, settings.seconds)))
    table.finish()


def report_real(settings: Settings, names: list[str]) -> None:
    table = start_comparison("real programs")
    for name in names:
        commands = [[*interpreter, str(REAL_PROGRAMS[name])] for interpreter in (LUA, settings.tycho)]
        table.add(name, compare(race(commands, settings.seconds)))
    table.finish()


def check_host_libraries(settings: Settings) -> None:
    for on_tycho in (False, True):
        library = os.fsdecode(run(settings.host("library", on_tycho=on_tycho)).output).strip()
        if library.startswith(str(settings.build)) != on_tycho:
            raise BenchmarkError(f"the host loaded the wrong library: {library}")


def report_api(settings: Settings, names: list[str]) -> None:
    check_host_libraries(settings)
    table = start_comparison("C API")
    for name in names:
        if name == "start-up":
            commands = [[*interpreter, "-e", "print(1)"] for interpreter in (LUA, settings.tycho)]
        else:
            commands = [settings.host(name, str(settings.scale), on_tycho=on_tycho) for on_tycho in (False, True)]
        table.add(name, compare(race(commands, settings.seconds)))
    table.finish()
    if "new-state" in names:
        lua, tycho = (int(run(settings.host("state-bytes", on_tycho=on_tycho)).output) for on_tycho in (False, True))
        Table("from allocator", "lua5.4 KiB", "tycho KiB").add(
            "new-state", {"lua5.4 KiB": lua / 1024, "tycho KiB": tycho / 1024})


def report_memory(settings: Settings, names: list[str]) -> None:
    table = Table("memory", "lua5.4 MB", "tycho MB", "vs memory")
    for name in names:
        arguments = [str(MEMORY_CASES[name]), str(settings.scale)]
        if name == "budget":
            check_host_libraries(settings)
            lua, tycho = (int(run(settings.host("budget", *arguments, on_tycho=on_tycho)).output) / 2**20
                          for on_tycho in (False, True))
        else:
            commands = [[*interpreter, *arguments] for interpreter in (LUA, settings.tycho)]
            lua, tycho = (result.peak_megabytes for result in race(commands, seconds=0))
        table.add(name, {"lua5.4 MB": lua, "tycho MB": tycho, "vs memory": tycho / lua})
    table.finish()


def report_shared(settings: Settings, _: list[str]) -> None:
    check_host_libraries(settings)
    table = Table("shared library", "vs command")
    for name in SHARED_LIBRARY_PROGRAMS:
        arguments = [str(PROGRAMS[name]), str(settings.scale)]
        command, library = race([[*settings.tycho, *arguments], settings.host("script", *arguments, on_tycho=True)],
                                settings.seconds)
        table.add(name, {"vs command": command.cpu_seconds / library.cpu_seconds})
    table.finish()


def report_allocator(settings: Settings, _: list[str]) -> None:
    check_host_libraries(settings)
    table = start_comparison("own allocator")
    for name in ALLOCATING_PROGRAMS:
        commands = [settings.host("own-allocator", str(PROGRAMS[name]), str(settings.scale), on_tycho=on_tycho)
                    for on_tycho in (False, True)]
        table.add(name, compare(race(commands, settings.seconds)))
    table.finish()


def report_pause(settings: Settings, _: list[str]) -> None:
    def measure(*arguments: str) -> dict[str, float]:
        lua, tycho = (float(run([*interpreter, *arguments, str(settings.scale)]).output)
                      for interpreter in (LUA, settings.tycho))
        return {"lua5.4 ms": lua, "tycho ms": tycho}

    frames = str(BENCH / "special" / "frames.lua")
    table = Table("worst frame", "lua5.4 ms", "tycho ms")
    for name in run([*settings.tycho, frames]).output.decode().split():
        table.add(name, measure(frames, name))
    Table("collector", "lua5.4 ms", "tycho ms").add("longest pause", measure(str(BENCH / "special" / "pause.lua")))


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
    """All on one core, so the sampler's own time counts. Runs alternate, and the median pair is shown."""
    def measure(flags: str, state_count: int, seconds: float, size: str) -> tuple[int, float]:
        command = settings.server(flags, state_count, seconds, "requests.lua", size)
        calls, _, cpu = run(on_cores(1, command)).output.split()
        return int(calls), float(cpu)

    def measure_cost(flags: str, state_count: int, size: str) -> float:
        (plain_calls, plain), (calls, profiled) = (measure(each, state_count, 0.5, size) for each in ("", flags))
        return 100 * (profiled / calls / (plain / plain_calls) - 1)

    table = Table("--cpu-prof", "% more CPU", "% of a core")
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--cpu-prof --diagnostic-dir={folder}"
        rows = ("1 state", 1, "1000"), ("1000 states", 1000, "1000"), ("1000, tiny calls", 1000, "10")
        for name, count, size in rows:
            table.add(name, {"% more CPU": statistics.median(measure_cost(flags, count, size) for _ in range(15))})
        table.add("1000 idle", {"% of a core": 100 * measure(flags, 1000, 5, "idle")[1] / (5 * settings.scale)})


def report_overhead(settings: Settings, _: list[str]) -> None:
    def measure(name: str, on_tycho: bool = True) -> float:
        return float(run(settings.host("script", str(BENCH / "special" / "overhead.lua"), name,
                                       on_tycho=on_tycho)).output)

    check_host_libraries(settings)
    table = Table("profiler", "% more wall time")
    for name in ("nothing", "cpu-1000us", "cpu-100us", "heap"):
        table.add(name, {"% more wall time": measure(name)})
    hook, tracer = measure("hook", on_tycho=False), measure("tracer")
    Table("timing calls", "lua5.4 hook ns", "tracer ns", "vs hook").add(
        "added per call", {"lua5.4 hook ns": hook, "tracer ns": tracer, "vs hook": tracer / hook})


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


def report_scaling(settings: Settings, _: list[str]) -> None:
    table = Table("10x the work", "vs 1x time", "vs 1x memory")
    with tempfile.TemporaryDirectory() as folder:
        rows = {name: [str(path)] for name, path in PROGRAMS.items()}
        rows["a recording"] = ["--cpu-prof", "--heap-prof", f"--diagnostic-dir={folder}", str(PROGRAMS["interpreter"])]
        for name, arguments in rows.items():
            small, large = (run_with_memory([*settings.tycho, *arguments, str(settings.scale * factor)])[1]
                            for factor in (1, 10))
            table.add(name, {"vs 1x time": large.cpu_seconds / small.cpu_seconds,
                             "vs 1x memory": large.peak_megabytes / small.peak_megabytes})
    table.finish()


def report_growth(settings: Settings, _: list[str]) -> None:
    """lua5.4 runs only the smaller size, and is left out where even that takes it over two seconds."""
    script = str(BENCH / "special" / "growth.lua")
    table = Table("up to a million", "tycho ms", "tycho MB", "vs 1x time", "vs 1x memory", "vs lua5.4", "vs memory")
    size = round(100_000 * settings.scale)
    for name in run([*settings.tycho, script]).output.decode().split():
        output, small = run_with_memory([*settings.tycho, script, name, str(size)])
        large = run_with_memory([*settings.tycho, script, name, str(10 * size)])[1]
        values = {"tycho ms": large.cpu_seconds * 1000, "tycho MB": large.peak_megabytes,
                  "vs 1x time": large.cpu_seconds / small.cpu_seconds,
                  "vs 1x memory": large.peak_megabytes / small.peak_megabytes}
        try:
            expected, lua = run_with_memory(["prlimit", "--cpu=2", *LUA, script, name, str(size)])
        except BenchmarkError:
            pass
        else:
            if output != expected:
                raise BenchmarkError(f"{name} does not print what it prints on lua5.4")
            values |= {"vs lua5.4": lua.cpu_seconds / small.cpu_seconds,
                       "vs memory": small.peak_megabytes / lua.peak_megabytes}
        table.add(name, values)
    table.finish()


# Each group's report, and the rows that can be asked for singly.
GROUPS: dict[str, tuple[Callable[[Settings, list[str]], None], list[str]]] = {
    "programs": (report_programs, list(PROGRAMS)),
    "real": (report_real, list(REAL_PROGRAMS)),
    "api": (report_api, [*HOST_WORKLOADS, "start-up"]),
    "memory": (report_memory, list(MEMORY_CASES)),
    "shared": (report_shared, []),
    "allocator": (report_allocator, []),
    "pause": (report_pause, []),
    "accuracy": (report_accuracy, []),
    "overhead": (report_overhead, []),
    "states": (report_states, []),
    "snapshot": (report_snapshot, []),
    "scrape": (report_scrape, ["scrape-" + kind for kind in SCRAPE_KINDS]),
    "scaling": (report_scaling, []),
    "growth": (report_growth, []),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="groups, or rows of the first four (default: all)")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build", metavar="FOLDER",
                        help="measure this build as it is (default: bring build/ up to date)")
    parser.add_argument("--tycho", metavar="FILE", help="measure this command as it is, in place of the build's")
    parser.add_argument("--seconds", type=float, default=4, help="per race; 0 runs each command once (default: 4)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the work (default: 1)")
    parser.add_argument("--no-luajit", action="store_true", help="leave LuaJIT out of the races")
    parser.add_argument("--points", type=float, default=3, help="how far off a profile's share may be (default: 3)")
    options = parser.parse_args()

    known = {*GROUPS, *(row for _, rows in GROUPS.values() for row in rows)}
    for name in options.names:
        if name not in known:
            parser.error(f"no group or row is called {name}; choose from {', '.join(sorted(known))}")
    build = options.build.resolve()
    settings = Settings(build, [options.tycho or str(build / "tycho")], options.seconds, options.scale,
                        not options.no_luajit, options.points)

    print("vs lua5.4, vs luajit: Tycho's speed, so higher is better. vs memory: its peak over lua5.4's.")
    try:
        for group, (report, rows) in GROUPS.items():
            if group in options.names or not options.names:
                report(settings, rows)
            elif chosen := [row for row in rows if row in options.names]:
                report(settings, chosen)
    except (BenchmarkError, OSError) as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
