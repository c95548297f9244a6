"""The group that compares programs that luac5.4 has compiled, with their modules, to the same programs as source."""
import subprocess
import tempfile

from race import race
from settings import BENCH, Settings
from table import Table

RATIOS = ["vs source", "vs source, stripped"]

# Has `require` load a compiled copy of each module, which the first run makes.
SEARCHER = """package.searchers[2] = function(name)
    local path, complaint = package.searchpath(name, package.path)
    if not path then return complaint end
    local copy = [[{folder}/module.]] .. name
    if not io.open(copy) then assert(os.execute(("luac5.4 {flags} -o %q %q"):format(copy, path))) end
    return assert(loadfile(copy, "b")), path
end
arg[0] = [[{program}]]"""


def precompile(program: str, folder: str, flags: list[str]) -> list[str]:
    """Returns the arguments that run the program from chunks."""
    subprocess.run(["luac5.4", *flags, "-o", f"{folder}/main", program], check=True)
    return ["-e", SEARCHER.format(folder=folder, flags=" ".join(flags), program=program), f"{folder}/main"]


def report_chunks(settings: Settings, _: list[str]) -> None:
    table = Table("time from luac5.4's chunks", "source ms", *RATIOS)
    for path in sorted([*BENCH.glob("programs/*.lua"), *BENCH.glob("real/[!_]*.lua")]):
        with tempfile.TemporaryDirectory() as whole, tempfile.TemporaryDirectory() as stripped:
            forms = [[str(path)], precompile(str(path), whole, [])]
            if path.stem != "busted":  # which finds its suite through the debug library
                forms.append(precompile(str(path), stripped, ["-s"]))
            scale = [str(settings.scale)] if path.parent.name == "programs" else []
            commands = [[*settings.tycho, *form, *scale] for form in forms]
            for command in commands[1:]:
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            times = [result.cpu_seconds for result in race(commands, settings.seconds)]
        ratios = {column: time / times[0] for column, time in zip(RATIOS, times[1:])}
        table.add(path.stem, {"source ms": times[0] * 1000, **ratios})
    table.finish()
