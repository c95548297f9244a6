"""--exec, on shell scripts. tests/hosts runs it on real hosts."""
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

from command import ENVIRONMENT, TIMEOUT_SECONDS, TYCHO, CommandTest, Result, needs_profiler, wait_until

# Real-time signals are queued, so two deliveries cannot merge into one. It prints their count at each SIGRTMIN + 1.
COUNT_SIGNALS = """
import os, signal, sys
if sys.argv[1] == "leaves the group":
    os.setpgid(0, 0)
wanted = {signal.SIGRTMIN, signal.SIGRTMIN + 1}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
count = 0
while True:
    print(count, flush=True)
    while signal.sigwait(wanted) == signal.SIGRTMIN:
        count += 1
"""


class Exec(CommandTest):
    def test_both_interpreter_names_lead_to_tycho(self) -> None:
        self.assertEqual(self.tycho("--exec", "sh", "-c", "lua -v; lua5.4 -v"), Result(self.tycho("-v").output * 2))

    def test_scripts_run_on_tycho_however_they_name_lua(self) -> None:
        for first_line in ("#!/usr/bin/env lua", "#!/nowhere/lua5.4", "#! /nowhere/lua  -W \r"):
            self.write("tool", first_line + "\nprint(arg[0], ...) warn 'loud'")
            warnings = "Lua warning: loud\n" if "-W" in first_line else ""
            self.assertEqual(self.tycho("--exec", "./tool", "a", "--b"), Result("./tool\ta\t--b\n", warnings))

    def test_the_library_path_gains_the_stand_in(self) -> None:
        result = self.tycho("--exec", "--", "lua", "-eio.write(os.getenv 'LD_LIBRARY_PATH')", LD_LIBRARY_PATH="/mine")
        self.assertEqual(result, Result(f"{Path(TYCHO).resolve().parent}/compat:/mine"))

    def test_input_and_the_exit_status_pass_through(self) -> None:
        self.assertEqual(self.tycho("--exec", "lua", "-eos.exit(io.read 'n')", typed="7"), Result("", "", 7))
        self.assertEqual(self.tycho("--exec", "sh", "-c", "lua -e ''; kill -TERM $$").status, -signal.SIGTERM)

    def test_signals_reach_the_program(self) -> None:
        process = self.start("--exec", "lua", "-eprint 'ready' io.stdout:flush() while true do end")
        self.expect_line(process, "ready")
        process.send_signal(signal.SIGINT)
        self.assertIn("interrupted!", process.communicate(timeout=TIMEOUT_SECONDS)[1])
        self.assertEqual(process.returncode, 1)

    def test_a_signal_to_the_group_arrives_once(self) -> None:
        for behaviour in ("stays", "leaves the group"):
            with self.subTest(behaviour), subprocess.Popen(
                    [TYCHO, "--exec", sys.executable, "-c", COUNT_SIGNALS, behaviour], stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL, text=True, env=ENVIRONMENT, start_new_session=True) as process:
                try:
                    self.expect_line(process, "0")
                    for count, send in enumerate((os.killpg, os.kill, os.killpg, os.killpg, os.kill), 1):
                        send(process.pid, signal.SIGRTMIN)
                        process.send_signal(signal.SIGRTMIN + 1)
                        self.expect_line(process, str(count))
                finally:
                    process.terminate()

    def test_it_ends_on_a_hang_up_when_it_leads_the_session(self) -> None:
        child, terminal = pty.fork()
        if child == 0:
            os.execve(TYCHO, ["tycho", "--exec", "lua", "-eprint 'ready' while true do end"], ENVIRONMENT)
        self.assertIn(b"ready", os.read(terminal, 100))
        os.close(terminal)
        try:
            wait_until(lambda: os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT))
        finally:
            os.killpg(child, signal.SIGKILL)
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), -signal.SIGHUP)

    def test_it_says_when_tycho_went_unused(self) -> None:
        result = self.tycho("--exec", "sh", "-c", "exit 3")
        self.assertRegex(result.errors, r"\Atycho: 'sh' never ran Lua on Tycho.*\n\Z")
        self.assertEqual(result.status, 3)

    def test_it_leaves_nothing_behind(self) -> None:
        self.assertEqual(self.tycho("--exec", "lua", "-e", "", TMPDIR=str(self.folder)), Result(""))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_mistakes(self) -> None:
        self.expect_failure(self.tycho("--exec"), "tycho: '--exec' needs a program to run")
        self.expect_failure(self.tycho("-W", "--exec", "sh"), "tycho: only profiler flags may come before '--exec'")
        self.assertEqual(self.tycho("--exec", "no-such-program"),
                         Result("", "tycho: cannot run 'no-such-program': No such file or directory\n", 127))
        self.assertEqual(self.tycho("--exec", "/"), Result("", "tycho: cannot run '/': Permission denied\n", 126))

    @needs_profiler
    def test_every_process_gets_the_flags(self) -> None:
        folder = 'a "quoted" \\ folder'
        result = self.tycho("--cpu-prof", "--cpu-prof-dir", folder, "--exec", "sh", "-c", "lua -e ''; lua -e ''")
        self.assertEqual(result.status, 0, result.errors)
        self.assertEqual(len(list((self.folder / folder).glob("*.cpuprofile"))), 2)

    @needs_profiler
    def test_a_wrong_flag_stops_the_program_from_starting(self) -> None:
        result = self.tycho("--cpu-prof-interval=soon", "--exec", "echo", "ran")
        self.assertEqual((result.output, result.status), ("", 1))
        self.assertIn("--cpu-prof-interval", result.errors)
