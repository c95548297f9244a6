"""What to measure, and the commands that run Tycho's hosts."""
import os
from dataclasses import dataclass
from pathlib import Path

from race import BenchmarkError, Command, run

BENCH = Path(__file__).resolve().parent


@dataclass
class Settings:
    build: Path
    tycho: Command
    seconds: float
    scale: float
    use_luajit: bool
    points: float

    def host(self, *arguments: str, on_tycho: bool, flags: str = "") -> Command:
        folder = self.build / "compat" if on_tycho else ""
        return ["env", f"LD_LIBRARY_PATH={folder}", f"TYCHO_OPTIONS=--preload-modules {flags}",
                str(self.build / "bench_host"), *arguments]

    def server(self, flags: str, state_count: int, seconds: float, script: str, argument: str) -> Command:
        return ["env", f"LD_LIBRARY_PATH={self.build / 'compat'}", f"TYCHO_OPTIONS={flags}",
                str(self.build / "bench_server"), str(state_count), str(seconds * self.scale),
                str(BENCH / "special" / script), argument]


def check_host_libraries(settings: Settings) -> None:
    for on_tycho in (False, True):
        library = os.fsdecode(run(settings.host("library", on_tycho=on_tycho)).output).strip()
        if library.startswith(str(settings.build)) != on_tycho:
            raise BenchmarkError(f"the host loaded the wrong library: {library}")
