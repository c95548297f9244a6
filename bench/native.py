"""The group that measures what native frames and the sampling of malloc cost."""
from race import run
from settings import BENCH, Settings, check_host_libraries
from table import Table

ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"}


def report_native(settings: Settings, _: list[str]) -> None:
    """Tycho is a shared library here, where its hooks cost most. The rows without a profiler show the noise.

    SQLite commits each insert by itself, or all of them in one batch.
    """
    def add(table: Table, name: str, profiler: str, work: str, preload: str = "") -> None:
        command = settings.host("script", str(BENCH / "special" / "native.lua"), f"{profiler}/{work}", on_tycho=True)
        costs = run(["env", f"LD_PRELOAD={preload}", f"LUA_CPATH_5_4={settings.build}/?.so;;", *command]).output.split()
        table.add(name, dict(zip(table.headings, map(float, costs))))

    check_host_libraries(settings)
    for work in ("programs", "sqlite", "sqlite-batch"):
        table = Table(work, "% more wall time", "% more CPU time")
        for profiler in ("nothing", "cpu", "heap"):
            add(table, profiler, profiler, work)
    table = Table("malloc and free", "ns more wall time", "ns more CPU time")
    add(table, "nothing", "nothing", "malloc")
    for name, library in ALLOCATORS.items():
        add(table, name, "heap", "malloc", library)
    add(table, "glibc, 4096 kept", "heap", "malloc-4096")
