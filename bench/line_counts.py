"""The group that measures what --coverage costs, and what counting lines with a hook costs on lua5.4."""
import tempfile

from race import race
from settings import BENCH, Settings
from table import Table

# The least that a tool with a hook must do. It sees only the main coroutine, which flatters it.
HOOK = """local files, getinfo = {}, debug.getinfo
debug.sethook(function(_, line)
    local source = getinfo(2, "S").source
    local counts = files[source]
    if not counts then counts = {} files[source] = counts end
    counts[line] = (counts[line] or 0) + 1
end, "l")"""
HOOK_SCALE = 0.1  # since it is so slow


def report_coverage(settings: Settings, _: list[str]) -> None:
    table = Table("time with coverage", "tycho ms", "vs tycho", "vs lua5.4, hooked")
    for path in sorted(BENCH.glob("programs/*.lua")):
        program, small = [str(path), str(settings.scale)], [str(path), str(min(settings.scale, HOOK_SCALE))]
        with tempfile.TemporaryDirectory() as folder:
            plain, counted = race([[*settings.tycho, *program],
                                   [*settings.tycho, f"--coverage={folder}/lcov.info", *program]], settings.seconds)
        lua, hooked = race([["lua5.4", *small], ["lua5.4", "-e", HOOK, *small]], 0)
        table.add(path.stem, {"tycho ms": plain.cpu_seconds * 1000, "vs tycho": counted.cpu_seconds / plain.cpu_seconds,
                              "vs lua5.4, hooked": hooked.cpu_seconds / lua.cpu_seconds})
    table.finish()
