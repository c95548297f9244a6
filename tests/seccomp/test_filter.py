"""Tycho under a seccomp filter that kills on the calls that services often may not make."""
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

LAUNCHER = os.environ["TYCHO_LAUNCHER"]
TYCHO = os.environ["TYCHO"]
TIMEOUT_SECONDS = 60


class Filtered(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_filtered(self, *command: str) -> int:
        return subprocess.run([LAUNCHER, *command], cwd=self.folder, timeout=TIMEOUT_SECONDS).returncode

    def test_the_filter_kills(self) -> None:
        self.assertEqual(self.run_filtered("nice", "-n", "1", "true"), -signal.SIGSYS)

    def test_the_profilers_run(self) -> None:
        script = """
            local words = {}
            for i = 1, 200000 do words[i % 100 + 1] = coroutine.wrap(tostring)(math.random(i)) end
            assert(os.execute("true"))
        """
        status = self.run_filtered(TYCHO, "--cpu-prof", "--cpu-prof-interval=100", "--heap-prof", "-e", script)
        self.assertEqual(status, 0)
        self.assertEqual(sorted(file.suffix for file in self.folder.iterdir()), [".cpuprofile", ".heapprofile"])

    def test_the_native_profilers_run(self) -> None:
        script = "local function spin() repeat until os.clock() > 0.1 end spin() assert(os.execute('sleep 0.05'))"
        flags = ["--cpu-prof-native", "--cpu-prof-name=out.folded", "--heap-prof-native"]
        self.assertEqual(self.run_filtered(TYCHO, *flags, "-e", script), 0)
        self.assertRegex((self.folder / "out.folded").read_text(), r"__libc_start_main.*;spin")

    @unittest.skipUnless(os.environ["TYCHO_HAS_SERVER"] == "1", "this build has no server")
    def test_a_server_answers(self) -> None:
        command = [LAUNCHER, TYCHO, "--pprof=0", "-e", "repeat until io.open 'done'"]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as program:
            assert program.stderr is not None
            try:
                url = program.stderr.readline().split()[-1]
                for route in ("heap", "profile?seconds=1"):
                    with build_opener(ProxyHandler({})).open(url + route, timeout=TIMEOUT_SECONDS) as response:
                        self.assertEqual(response.status, 200)
            finally:
                (self.folder / "done").touch()
            self.assertEqual(program.wait(TIMEOUT_SECONDS), 0)

    def stop_while_blocked(self, pause_seconds: float) -> str:
        """Returns the folded profile of a program that is ended in the middle of a read."""
        script = "local function wait_for_job() print('ready') io.read() end wait_for_job()"
        command = [LAUNCHER, TYCHO, "--cpu-prof", "--cpu-prof-name=out.folded", "-e", script]
        with subprocess.Popen(command, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
            assert program.stdout is not None
            self.assertEqual(program.stdout.readline(), b"ready\n")
            time.sleep(pause_seconds)
            program.terminate()
            self.assertEqual(program.wait(TIMEOUT_SECONDS), -signal.SIGTERM)
        return (self.folder / "out.folded").read_text()

    def test_the_stack_of_a_blocked_program_is_read(self) -> None:
        # On a busy machine, a short pause may hold no tick.
        for pause_seconds in (0.1, 1, 10):
            profile = self.stop_while_blocked(pause_seconds)
            if "io.read" in profile:
                break
        self.assertRegex(profile, r"wait_for_job[^;\n]*;io\.read")
