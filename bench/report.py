"""Times Tycho beside lua5.4 and LuaJIT, checks that all print the same, and prints the ratios.

Groups:
  programs  the programs in bench/programs/
  kernels   the numeric kernels and class-based programs in bench/kernels/
  real      Debian's busted, dkjson, LDoc, luacheck, MessagePack and Penlight
  api       the C API both ways, `load`, new states and start-up, against Debian's library and command
  jitless   the programs, start-up and the small loops that gain least, against the interpreter alone
  compiling the longest pause to compile, in the real programs and in very long functions
  memory    peak memory where it is hardest to keep low, and the smallest budget that a host can set
  shared    programs on the shared library, against the command
  allocator programs in a host with its own allocator, against Debian's library
  pause     the worst frame in incremental mode, with 200 MB live of each kind; and the longest pause with 500 MB
  accuracy  how well a CPU profile agrees with the clock; fails if it is too far off
  overhead  what the profilers and the frame tracer cost
  recording what --cpu-prof costs whole runs of the kernels and the real programs
  native    what --cpu-prof-native and --heap-prof-native cost: on programs, on SQLite, and for each malloc
  native-accuracy  how well a native CPU profile of a C++ host agrees with the clock; fails if it is too far off
  states    what --cpu-prof costs on one core and on two, with one state and with a thousand
  waits     how well a wait profile agrees with the clock, what it costs, and the pauses of its routes
  coverage  what --coverage costs the programs, beside a line hook on lua5.4
  chunks    the programs and the real ones as luac5.4's chunks, stripped and not, against their source
  debugger  what an attached client and 100 breakpoints in code that does not run cost
  snapshot  a heap snapshot of a million objects, against Node's
  holders   tycho-report on snapshots of five million objects
  scrape    the longest pause that a heap scrape causes, for each kind of large heap
  gate      how often tycho-report's gate fails identical runs, and catches a slowdown of 20%
  merge     time and memory for merging up to 10,000 profiles
  scaling   time and memory for ten times the work
  growth    likewise for huge expressions and data files, colliding keys and long chains, up to a million
"""
import argparse
import sys
import tempfile
from pathlib import Path
from typing import Callable

from breakpoints import report_breakpoints
from chunks import report_chunks
from comparisons import report_gate, report_merge
from line_counts import report_coverage
from native import report_native
from native_stacks import report_native_stacks
from profilers import report_accuracy, report_overhead, report_recording, report_scrape, report_snapshot, report_states
from race import BenchmarkError, Result, race, run, run_with_memory
from settings import BENCH, Settings, check_host_libraries
from snapshot_report import report_holders
from table import Table
from tier import report_compiling, report_jitless
from waits import report_waits

LUA = ["lua5.4"]
LUAJIT = ["luajit"]
PROGRAMS = {path.stem: path for path in sorted(BENCH.glob("programs/*.lua"))}
KERNELS = {path.stem: path for path in sorted(BENCH.glob("kernels/*.lua"))}
REAL_PROGRAMS = {path.stem: path for path in sorted(BENCH.glob("real/[!_]*.lua"))}
MEMORY_CASES = {path.stem: path for path in sorted(BENCH.glob("memory/*.lua"))}
HOST_WORKLOADS = ["c-to-lua", "lua-to-c", "userdata", "c-tables", "load", "new-state"]
SCRAPE_KINDS = ["records", "array", "hash", "weak", "threads", "stack", "code", "sites"]
SHARED_LIBRARY_PROGRAMS = ["calls", "methods", "strings", "garbage", "json"]
ALLOCATING_PROGRAMS = ["closures", "coroutines", "garbage", "json", "queries", "strings", "tables"]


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


def report_scripts(title: str, scripts: list[Path], settings: Settings, *arguments: str) -> None:
    table = start_comparison(title)
    for script in scripts:
        interpreters = [LUA, settings.tycho]
        if settings.use_luajit and "-- Needs Lua 5.4." not in script.read_text("utf-8"):
            interpreters.append(LUAJIT)
        commands = [[*interpreter, str(script), *arguments] for interpreter in interpreters]
        table.add(script.stem, compare(race(commands, settings.seconds)))
    table.finish()


def report_programs(settings: Settings, names: list[str]) -> None:
    report_scripts("programs", [PROGRAMS[name] for name in names], settings, str(settings.scale))


def report_kernels(settings: Settings, names: list[str]) -> None:
    report_scripts("kernels", [KERNELS[name] for name in names], settings, str(settings.scale))


def report_real(settings: Settings, names: list[str]) -> None:
    report_scripts("real programs", [REAL_PROGRAMS[name] for name in names], settings)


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
    "kernels": (report_kernels, list(KERNELS)),
    "real": (report_real, list(REAL_PROGRAMS)),
    "api": (report_api, [*HOST_WORKLOADS, "start-up"]),
    "jitless": (report_jitless, []),
    "compiling": (report_compiling, []),
    "memory": (report_memory, list(MEMORY_CASES)),
    "shared": (report_shared, []),
    "allocator": (report_allocator, []),
    "pause": (report_pause, []),
    "accuracy": (report_accuracy, []),
    "native": (report_native, []),
    "native-accuracy": (report_native_stacks, []),
    "overhead": (report_overhead, []),
    "recording": (report_recording, []),
    "states": (report_states, []),
    "waits": (report_waits, []),
    "coverage": (report_coverage, []),
    "chunks": (report_chunks, []),
    "debugger": (report_breakpoints, []),
    "snapshot": (report_snapshot, []),
    "holders": (report_holders, []),
    "scrape": (report_scrape, ["scrape-" + kind for kind in SCRAPE_KINDS]),
    "gate": (report_gate, []),
    "merge": (report_merge, []),
    "scaling": (report_scaling, []),
    "growth": (report_growth, []),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="groups, or rows of some (default: all)")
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
