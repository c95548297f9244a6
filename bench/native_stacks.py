"""The group that measures how true --cpu-prof-native is, in a C++ host without frame pointers."""
import re
import tempfile
from pathlib import Path

from race import BenchmarkError, run
from settings import BENCH, Settings
from table import Table

# Who calls whom in host/engine.cpp, with the frames of other names left out.
CALLERS = {
    "main": "", "integrate": "main", "draw_shadows": "main", "run_scripts": "main",
    "update": "run_scripts", "pcall": "update", "plan": "pcall", "path": "plan", "find_path": "path",
    "each": "update", "each_enemy": "each", "aim": "each_enemy", "ray": "aim", "cast_ray": "ray",
    "assets": "update", "load_assets": "assets", "check_asset": "load_assets",
    "music": "run_scripts", "sound": "music", "decode_sound": "sound",
}


def read_stacks(path: Path) -> list[tuple[list[str], int]]:
    lines = (line.rsplit(" ", 1) for line in path.read_text().splitlines() if not line.startswith("#"))
    return [([re.split(r"(?<=.)[ (]", frame)[0] for frame in stack.split(";")], int(count)) for stack, count in lines]


def is_in_order(stack: list[str]) -> bool:
    known = [name for name in stack if name in CALLERS]
    return all(CALLERS[callee] == caller for caller, callee in zip(known, known[1:]))


def report_native_stacks(settings: Settings, _: list[str]) -> None:
    misses = []
    with tempfile.TemporaryDirectory() as folder:
        root, library = BENCH.parent, settings.build
        run(["c++", "-std=c++17", "-O2", "-g", "-fomit-frame-pointer", f"-I{root}/vm/include",
             f"-I{root}/profiler/include", str(BENCH / "host" / "engine.cpp"), f"-L{library}", "-ltycho",
             f"-Wl,-rpath,{library}", "-o", f"{folder}/engine"])
        flags = f"--cpu-prof-native --cpu-prof-name={folder}/engine.folded"
        for hertz in (0, 60, 50):
            output = run([f"{folder}/engine", flags, str(20 * settings.scale), str(hertz)]).output.decode()
            seconds = {name: float(value) for name, value in map(str.split, output.splitlines())}
            stacks = read_stacks(Path(folder, "engine.folded"))
            total = sum(count for _, count in stacks)
            table = Table(f"native, {hertz} Hz" if hertz else "native, busy", "% expected", "% in the profile")
            for name in sorted(seconds.keys() - {"main"}):
                expected = 100 * seconds[name] / seconds["main"]
                found = 100 * sum(count for stack, count in stacks if name in stack) / total
                table.add(name, {"% expected": expected, "% in the profile": found})
                if abs(found - expected) > settings.points:
                    misses.append(f"{name} ({hertz} Hz)")
            whole = sum(count for stack, count in stacks if stack[0] == "_start" and "(truncated)" not in stack)
            in_order = sum(count for stack, count in stacks if is_in_order(stack))
            for name, least, count in (("whole stacks", 99, whole), ("in order", 99.5, in_order)):
                table.add(name, {"% expected": least, "% in the profile": 100 * count / total})
                if 100 * count / total < least - max(0, settings.points - 3):
                    misses.append(f"{name} ({hertz} Hz)")
    if misses:
        raise BenchmarkError(f"the native profile is too far off for {', '.join(misses)}")
