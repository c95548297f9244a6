"""Runs the programs of the Windows build, which is in the folder that TYCHO_WINDOWS_BUILD names."""
import os
import subprocess
from pathlib import Path
from typing import Mapping, Optional, Union

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TYCHO_WINDOWS_BUILD", ROOT / "build-windows"))
TIMEOUT_SECONDS = 120


def environment(added: Optional[Mapping[str, str]] = None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("LUA_", "TYCHO_OPTIONS"))}
    return {**inherited, "LC_ALL": "C.UTF-8", **(added or {})}


def path_of(path: Path) -> str:
    """What Windows programs call it."""
    return "Z:" + str(path).replace("/", "\\")


def run(program: Union[str, Path], *arguments: str, cwd: Optional[Path] = None,
        env: Optional[Mapping[str, str]] = None, stdin: str = "") -> "subprocess.CompletedProcess[str]":
    """`program` is a file in BUILD, or a full path. Lines of the output end in a bare LF."""
    return subprocess.run(["wine", str(BUILD / program), *arguments], cwd=cwd, env=environment(env), input=stdin,
                          capture_output=True, encoding="utf-8", errors="replace", timeout=TIMEOUT_SECONDS, check=False)
