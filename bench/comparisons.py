"""The groups that measure tycho-report: how often its gate is wrong, and how merging grows."""
import os
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from race import BenchmarkError, run, run_with_memory
from settings import BENCH, Settings
from table import Table

COMPARISONS = 100
FOLDER_SIZES = (5, 10, 20)
# A cycle records some identical runs, and one with each planted slowdown.
CYCLES = 30
SAME_IN_A_CYCLE = 4
SLOWDOWN = 0.2


class Outcome(NamedTuple):
    has_failed: bool
    is_inconclusive: bool
    first: str  # of the functions that grew


def record(settings: Settings, path: Path, kind: str, *arguments: str) -> Path:
    subprocess.run([*settings.tycho, f"--{kind}-prof", f"--{kind}-prof-dir={path.parent}",
                    f"--{kind}-prof-name={path.name}", *arguments], check=True, capture_output=True)
    return path


def record_time(settings: Settings, path: Path, rounds: float, parse_work: float = 1) -> Path:
    return record(settings, path, "cpu", str(BENCH / "special" / "compared.lua"), str(rounds), str(parse_work))


def gather(folder: Path, runs: list[Path]) -> str:
    side = tempfile.mkdtemp(dir=folder)
    for path in runs:
        os.link(path, Path(side) / path.name)
    return side


def compare(settings: Settings, folder: Path, old: list[Path], new: list[Path], percent: float) -> Outcome:
    result = subprocess.run([str(settings.build / "tycho-report"), "--diff", gather(folder, old), gather(folder, new),
                             f"--fail-above={percent}"], capture_output=True, text=True, check=False)
    if result.returncode > 1:
        raise BenchmarkError(result.stderr.strip())
    first = re.search(r"^Grew\n.*\n.{53}(\S+)", result.stdout, re.MULTILINE)
    return Outcome(result.returncode == 1, "\nInconclusive: " in result.stdout, first[1] if first else "")


def measure_parse_share(settings: Settings, folder: Path, rounds: float) -> float:
    """It depends on the processor, and on whether there is a native-code tier."""
    lines = [line for i in range(3)
             for line in record_time(settings, folder / f"share{i}.folded", rounds).read_text().splitlines()]
    return sum(int(line.split()[-1]) for line in lines if ";parse " in line) / sum(
        int(line.split()[-1]) for line in lines)


def measure_gate(settings: Settings, folder: Path, same: list[Path], planted: dict[str, list[Path]]) -> None:
    table = Table("10% gate", "runs a side", "comparisons", "% failed", "% inconclusive", "% parse first")

    def add(name: str, pairs: list[tuple[list[Path], list[Path]]]) -> None:
        outcomes = [compare(settings, folder, old, new, 10) for old, new in pairs]
        table.add(name, {"runs a side": len(pairs[0][0]), "comparisons": len(pairs),
                         "% failed": 100 * mean(outcome.has_failed for outcome in outcomes),
                         "% inconclusive": 100 * mean(outcome.is_inconclusive for outcome in outcomes),
                         "% parse first": 100 * mean(outcome.first == "parse" for outcome in outcomes)})

    def starts(size: int) -> range:
        return range(min(COMPARISONS, len(same) - 2 * size + 1))

    for size in (1, *FOLDER_SIZES):
        add("identical", [(same[i:i + 2 * size:2], same[i + 1:i + 2 * size:2]) for i in starts(size)])
    for size in FOLDER_SIZES:
        add("  not in turns", [(same[i:i + size], same[i + size:i + 2 * size]) for i in starts(size)])
    for name, runs in planted.items():
        add(name, [([old], [runs[i // SAME_IN_A_CYCLE]]) for i, old in enumerate(same)])
        for size in FOLDER_SIZES:
            add(name, [(same[i::SAME_IN_A_CYCLE][:size], runs[i // SAME_IN_A_CYCLE:][:size])
                       for i in range(len(same) - SAME_IN_A_CYCLE * (size - 1))])


def measure_exact_counts(settings: Settings, folder: Path) -> None:
    table = Table("exact, 2% gate", "comparisons", "% failed", "spread in 0.01%")
    for program in ("busted", "dkjson", "luacheck", "penlight"):
        runs = [record(settings, folder / f"{program}{i}.folded", "heap", "--heap-prof-interval=1", "--hash-seed=1",
                       "--heap-prof-allocated", str(BENCH / "real" / f"{program}.lua")) for i in range(8)]
        totals = [sum(int(line.split()[-1]) for line in path.read_text().splitlines()) for path in runs]
        failures = [compare(settings, folder, [old], [new], 2).has_failed for old in runs for new in runs if old != new]
        table.add(program, {"comparisons": len(failures), "% failed": 100 * sum(failures) / len(failures),
                            "spread in 0.01%": 1e4 * (max(totals) / min(totals) - 1)})


def report_gate(settings: Settings, _: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, rounds = Path(name), 1400 * settings.scale
        # The rounds and the work of `parse`, for each reading of "a fifth slower".
        plants = {"total +20%": (rounds, 1 + SLOWDOWN / measure_parse_share(settings, folder, rounds)),
                  "parse +20%": (rounds, 1 + SLOWDOWN), "all alike +20%": (rounds * (1 + SLOWDOWN), 1.0)}
        same: list[Path] = []
        planted: dict[str, list[Path]] = {plant: [] for plant in plants}
        for cycle in range(CYCLES):
            for _run in range(SAME_IN_A_CYCLE):
                same.append(record_time(settings, folder / f"same{len(same)}.cpuprofile", rounds))
            for i, (plant, work) in enumerate(plants.items()):
                planted[plant].append(record_time(settings, folder / f"slow{i}-{cycle}.cpuprofile", *work))
        measure_gate(settings, folder, same, planted)
        measure_exact_counts(settings, folder)


def report_merge(settings: Settings, _: list[str]) -> None:
    """Profiles of one program share their stacks. In the worst case none do, as when each has its own files."""
    table = Table("merging", "profiles", "MB of files", "CPU ms", "peak MB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text = record_time(settings, folder / "one.cpuprofile", 700).read_text()
        for case in ("same stacks", "all different"):
            for count in (100, 1000, 10000):
                runs = Path(tempfile.mkdtemp(dir=folder))
                for i in range(count):
                    own = text if case == "same stacks" else text.replace('"url":"', f'"url":"/run{i}/')
                    (runs / f"{i}.cpuprofile").write_text(own)
                result = run_with_memory([str(settings.build / "tycho-report"), str(runs)])[1]
                table.add(case, {"profiles": count, "MB of files": count * len(text) / 1e6,
                                 "CPU ms": 1000 * result.cpu_seconds, "peak MB": result.peak_megabytes})
                run(["rm", "-r", str(runs)])
