"""Runs the command under test, which the environment variable TYCHO names, in a scratch folder."""
import os
import subprocess
import tempfile
import time
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

TYCHO = str(Path(os.environ.get("TYCHO", Path(__file__).parents[2] / "build/tycho")).absolute())
HOST = os.environ.get("TYCHO_HOST", str(Path(TYCHO).parent / "tests/cli/cli_host"))
TIMEOUT_SECONDS = 60
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("LUA_", "TYCHO_OPTIONS"))}
needs_profiler = unittest.skipIf(os.environ.get("TYCHO_HAS_PROFILER") == "0", "built without the profiler")
HAS_TSAN = os.environ.get("TYCHO_HAS_TSAN") == "1"
signals_a_blocked_call = unittest.skipIf(HAS_TSAN, "ThreadSanitizer holds signals back during read() and write()")


@dataclass
class Result:
    output: str
    errors: str = ""
    status: int = 0


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, encoding="utf-8")
        (self.folder / name).chmod(0o755)

    def tycho(self, *arguments: str, typed: str = "", **variables: str) -> Result:
        """The command calls itself `tycho` in its messages and in `arg`."""
        process = subprocess.run(["tycho", *arguments], executable=TYCHO, input=typed, capture_output=True,
                                 encoding="utf-8", cwd=self.folder, env=ENVIRONMENT | variables,
                                 timeout=TIMEOUT_SECONDS, check=False)
        return Result(process.stdout, process.stderr, process.returncode)

    def host(self, options: str, *sources: str, **variables: str) -> Result:
        if any("fork" in source for source in sources):
            # In a child, LeakSanitizer looks for the parent's threads and complains that they are gone.
            variables["ASAN_OPTIONS"] = "detect_leaks=0"
        process = subprocess.run([HOST, *sources], capture_output=True, text=True, cwd=self.folder, check=False,
                                 env=ENVIRONMENT | variables | {"TYCHO_OPTIONS": options}, timeout=TIMEOUT_SECONDS)
        return Result(process.stdout, process.stderr, process.returncode)

    def start(self, *arguments: str) -> "subprocess.Popen[str]":
        process = subprocess.Popen(["tycho", *arguments], executable=TYCHO, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=self.folder,
                                   env=ENVIRONMENT)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def expect_line(self, process: "subprocess.Popen[str]", line: str) -> None:
        assert process.stdout is not None
        self.assertEqual(process.stdout.readline(), line + "\n")

    def expect_failure(self, result: Result, first_line: str) -> None:
        self.assertEqual((result.errors.split("\n")[0], result.status), (first_line, 1))
