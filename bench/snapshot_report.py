"""The group that measures tycho-report on large heap snapshots."""
import os
import tempfile

from race import run, run_with_memory
from settings import BENCH, Settings
from table import Table


def report_holders(settings: Settings, _: list[str]) -> None:
    """A chain has the fewest bytes of file for each object, and the deepest paths."""
    table = Table("5M objects", "CPU ms", "file MB", "peak MB", "vs file")
    with tempfile.TemporaryDirectory() as folder:
        players, fewer, chain = (f"{folder}/{name}.heapsnapshot" for name in ("players", "fewer", "chain"))
        for path, millions in ((players, 5), (fewer, 4)):
            run([*settings.tycho, str(BENCH / "special" / "snapshot.lua"), str(millions * settings.scale), path])
        run([*settings.tycho, "-e", f"for _ = 1, {5e6 * settings.scale} do chain = {{chain}} end "
             f"require 'tycho.profiler'.snapshot [[{chain}]]"])
        for name, paths in {"players": [players], "chain": [chain], "comparison": [fewer, players]}.items():
            flags = ["--diff"] if len(paths) == 2 else []
            result = run_with_memory([str(settings.build / "tycho-report"), *flags, *paths])[1]
            megabytes = sum(map(os.path.getsize, paths)) / 2**20
            table.add(name, {"CPU ms": result.cpu_seconds * 1000, "file MB": megabytes,
                             "peak MB": result.peak_megabytes, "vs file": result.peak_megabytes / megabytes})
