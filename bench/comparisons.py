"""The groups that measure tycho-report: how often its gate is wrong, and how merging grows."""
import os
import re
import subprocess
import tempfile
from pathlib import Path

from race import BenchmarkError, run, run_with_memory
from settings import BENCH, Settings
from table import Table

COMPARISONS = 100
RUNS_IN_A_FOLDER = 5
PLANTED_RUNS = 25
# `parse` has about two fifths of the time, so the second makes the whole program a fifth slower.
PLANTS = {"parse +20%": 1.2, "whole +20%": 1.5}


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


def compare(settings: Settings, folder: Path, old: list[Path], new: list[Path], percent: float) -> tuple[bool, str]:
    """Returns whether the gate failed, and the function that is named first."""
    result = subprocess.run([str(settings.build / "tycho-report"), "--diff", gather(folder, old), gather(folder, new),
                             f"--fail-above={percent}"], capture_output=True, text=True, check=False)
    if result.returncode > 1:
        raise BenchmarkError(result.stderr.strip())
    first = re.search(r"^Grew\n.*\n.{53}(\S+)", result.stdout, re.MULTILINE)
    return result.returncode == 1, first[1] if first else ""


def measure_gate(settings: Settings, folder: Path, same: list[Path], planted: dict[str, list[Path]]) -> None:
    """Each side is a batch of consecutive runs, so a machine that changes its speed counts against the gate."""
    table = Table("10% gate", "runs a side", "comparisons", "% failed", "% named first")
    for size in (1, RUNS_IN_A_FOLDER):
        failures = sum(compare(settings, folder, same[i:i + size], same[i + size:i + 2 * size], 10)[0]
                       for i in range(COMPARISONS))
        table.add("identical", {"runs a side": size, "comparisons": COMPARISONS,
                                "% failed": 100 * failures / COMPARISONS})
        for name, runs in planted.items():
            results = [compare(settings, folder, same[4 * i:4 * i + size], runs[i:i + size], 10)
                       for i in range(len(runs) - size + 1)]
            table.add(name, {"runs a side": size, "comparisons": len(results),
                             "% failed": 100 * sum(failed for failed, _ in results) / len(results),
                             "% named first": 100 * sum(first == "parse" for _, first in results) / len(results)})


def measure_exact_counts(settings: Settings, folder: Path) -> None:
    table = Table("exact, 2% gate", "comparisons", "% failed", "spread in 0.01%")
    for program in ("busted", "dkjson", "luacheck", "penlight"):
        runs = [record(settings, folder / f"{program}{i}.folded", "heap", "--heap-prof-interval=1",
                       "--heap-prof-allocated", str(BENCH / "real" / f"{program}.lua")) for i in range(8)]
        totals = [sum(int(line.split()[-1]) for line in path.read_text().splitlines()) for path in runs]
        failures = [compare(settings, folder, [old], [new], 2)[0] for old in runs for new in runs if old != new]
        table.add(program, {"comparisons": len(failures), "% failed": 100 * sum(failures) / len(failures),
                            "spread in 0.01%": 1e4 * (max(totals) / min(totals) - 1)})


def report_gate(settings: Settings, _: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, rounds = Path(name), 1400 * settings.scale
        same = [record_time(settings, folder / f"same{i}.cpuprofile", rounds)
                for i in range(COMPARISONS + 2 * RUNS_IN_A_FOLDER)]
        planted = {name: [record_time(settings, folder / f"slow{work}-{i}.cpuprofile", rounds, work)
                          for i in range(PLANTED_RUNS)] for name, work in PLANTS.items()}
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
