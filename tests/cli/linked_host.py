"""Runs linked_host.c, and sets up the pipes on which its output stalls."""
import fcntl
import json
import os
import select
import signal
import subprocess
from pathlib import Path

from command import ENVIRONMENT, TIMEOUT_SECONDS, TYCHO, wait_until
from profiles import ProfilingTest

LINKED_HOST = os.environ.get("TYCHO_LINKED_HOST", str(Path(TYCHO).parent / "tests/cli/cli_linked_host"))
BOTH_PROFILES = "--cpu-prof --heap-prof --heap-prof-interval=1024"
SPIN = "while true do end"
PAGE_BYTES = 4096


class LinkedHostTest(ProfilingTest):
    def start_host(self, flags: str, source: str, errors: int = subprocess.PIPE) -> "subprocess.Popen[str]":
        # The sanitizers rightly object to this host's exit() in a handler, and to what it leaves half done.
        variables = {"TSAN_OPTIONS": ENVIRONMENT.get("TSAN_OPTIONS", "") + " report_signal_unsafe=0",
                     "ASAN_OPTIONS": "detect_leaks=0"}
        process = subprocess.Popen([LINKED_HOST, flags, source], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=errors, text=True, cwd=self.folder, env=ENVIRONMENT | variables)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def expect_status(self, process: "subprocess.Popen[str]", status: int) -> None:
        errors = process.communicate(timeout=TIMEOUT_SECONDS)[1] or ""
        self.assertEqual(process.returncode, status, errors)
        self.assertNotIn("Sanitizer", errors)

    def expect_heap_profile(self) -> None:
        [path] = self.folder.glob("*.heapprofile")
        self.assertIn("head", json.loads(path.read_text()))

    def expect_both_profiles(self) -> None:
        self.expect_jobs("job")
        self.expect_heap_profile()

    def signal_until_source_is_wanted(self, process: "subprocess.Popen[str]") -> None:
        """Starts and ends recordings, between the script's first "ready" and its second."""
        def signal_and_look() -> bool:
            process.send_signal(signal.SIGUSR2)
            return bool(select.select([process.stdout], [], [], 0.7)[0])

        self.expect_line(process, "ready")
        wait_until(signal_and_look)
        self.expect_line(process, "ready")

    def make_full_pipe(self) -> int:
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        os.write(writer, b"x" * fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PAGE_BYTES))
        return writer

    def open_fifo(self, name: str) -> int:
        """Returns the reading end of a FIFO that holds one page."""
        os.mkfifo(self.folder / name)
        reader = os.open(self.folder / name, os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, PAGE_BYTES)
        return reader
