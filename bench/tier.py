"""The groups that measure the native-code tier against the interpreter."""
import statistics
from pathlib import Path

from race import Command, race, run
from settings import BENCH, Settings
from table import Table


def list_cases(settings: Settings, script: Path) -> list[str]:
    return sorted(run([*settings.tycho, str(script)]).output.decode().split())


def list_programs(settings: Settings, *folders: str) -> dict[str, Command]:
    return {path.stem: [str(path), *([] if folder == "real" else [str(settings.scale)])]
            for folder in folders for path in sorted(BENCH.glob(f"{folder}/[!_]*.lua"))}


def report_jitless(settings: Settings, _: list[str]) -> None:
    def add(name: str, compiled: Command, interpreted: Command) -> None:
        with_tier, without = race([compiled, interpreted], settings.seconds / 2)
        table.add(name, {"tycho ms": with_tier.cpu_seconds * 1000,
                         "vs jitless": without.cpu_seconds / with_tier.cpu_seconds})

    def add_scripts(rows: dict[str, Command]) -> None:
        for name, arguments in rows.items():
            add(name, [*settings.tycho, *arguments], [*settings.tycho, "--jitless", *arguments])

    table = Table("programs", "tycho ms", "vs jitless")
    add_scripts({**list_programs(settings, "programs", "real"), "start-up": ["-e", "print(1)"]})
    for name in ("new-state", "c-to-lua"):
        hosts = (settings.host(name, str(settings.scale), on_tycho=True, flags=flags) for flags in ("", "--jitless"))
        add(name, *hosts)
    table.finish()

    table = Table("small loops", "tycho ms", "vs jitless")
    script = BENCH / "special" / "small_loops.lua"
    add_scripts({name: [str(script), name, str(settings.scale)] for name in list_cases(settings, script)})
    table.finish()


def report_compiling(settings: Settings, _: list[str]) -> None:
    """Each figure is the median of five runs, since the machine can add to any one pause."""
    script = BENCH / "special" / "long_functions.lua"
    rows = list_programs(settings, "real") | {name: [str(script), name] for name in list_cases(settings, script)}
    table = Table("compiling", "longest pause us", "in all ms")
    for name, arguments in rows.items():
        outputs = [run([str(settings.build / "bench_compile_pauses"), *arguments]).output for _ in range(5)]
        longest, total = (statistics.median(float(output.split()[index]) for output in outputs) for index in (-2, -1))
        table.add(name, {"longest pause us": longest * 1000, "in all ms": total})
