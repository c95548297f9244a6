"""The interactive prompt, fed by a pipe and by a terminal."""
import ctypes.util
import os
import pty
import resource
import select
import signal
import subprocess
import sys
import termios
import time
import unittest

from command import (ENVIRONMENT, TIMEOUT_SECONDS, TYCHO, CommandTest, needs_profiler, signals_a_blocked_call,
                     wait_until)


class Piped(CommandTest):
    def converse(self, typed: str, *arguments: str) -> tuple[str, str]:
        result = self.tycho(*arguments, "-i", typed=typed)
        self.assertEqual(result.status, 0)
        return result.output.split("\n", 1)[1], result.errors

    def test_expressions_print_and_statements_run(self) -> None:
        self.assertEqual(self.converse("x = 2\nx, nil\n=x + 1\nprint(x) -- note\n\nreturn"),
                         ("> x = 2\n> x, nil\n2\tnil\n> =x + 1\n3\n> print(x) -- note\n2\n> \n> return\n> \n", ""))

    def test_an_unfinished_statement_asks_for_more(self) -> None:
        self.assertEqual(self.converse("for i = 1, 2 do\nprint [[a\nb]]\nend\n"),
                         ("> for i = 1, 2 do\n>> print [[a\n>> b]]\n>> end\na\nb\na\nb\n> \n", ""))
        self.assertEqual(self.converse("x = (\n")[1], "stdin:1: unexpected symbol near <eof>\n")

    def test_errors_do_not_end_the_session(self) -> None:
        output, errors = self.converse("error('one', 0)\nx = = 1\nsaved, print = print\n1\nsaved 'alive'\n")
        self.assertIn("\nalive\n", output)
        self.assertRegex(errors, r"(?s)\Aone\nstack traceback:.*\nstdin:1: unexpected symbol near '='\n"
                                 r"error calling 'print' \(attempt to call a nil value\)\n\Z")

    def test_prompts_can_be_changed_by_the_script(self) -> None:
        self.write("a.lua", "_PROMPT, _PROMPT2 = 'one: ', 2")
        output = self.tycho("-i", "a.lua", typed="do\nend\n").output
        self.assertTrue(output.endswith("\none: do\n2end\none: \n"), output)

    def test_a_line_may_be_long(self) -> None:
        self.assertIn("\n100000\n", self.converse("#'" + "x" * 100000 + "'\n")[0])


class Terminal(unittest.TestCase):
    def setUp(self) -> None:
        self.child, self.terminal = pty.fork()
        if self.child == 0:
            os.execve(TYCHO, ["tycho"], ENVIRONMENT | {"TERM": "xterm", "LC_ALL": "C.UTF-8", "EDITRC": os.devnull})
        self.addCleanup(os.close, self.terminal)
        self.addCleanup(self.end_child)
        self.unread = b""
        self.await_text("(Lua 5.4)")

    def end_child(self) -> None:
        if self.child != 0:
            os.kill(self.child, signal.SIGKILL)
            os.waitpid(self.child, 0)

    def await_text(self, text: str) -> None:
        while text.encode() not in self.unread:
            self.assertTrue(select.select([self.terminal], [], [], TIMEOUT_SECONDS)[0], (text, self.unread))
            self.unread += os.read(self.terminal, 4096)
        self.unread = self.unread.partition(text.encode())[2]

    def type(self, keys: str) -> None:
        self.await_text("> ")
        # libedit prompts first and takes over the terminal next; keys typed in between would be edited by the kernel.
        deadline = time.monotonic() + 2
        while termios.tcgetattr(self.terminal)[3] & termios.ICANON and time.monotonic() < deadline:
            time.sleep(0.005)
        os.write(self.terminal, keys.encode())

    def test_a_terminal_gets_the_prompt_and_ctrl_d_leaves(self) -> None:
        self.type("6 * 7\n")
        self.await_text("42\r\n")
        self.type("\x04")
        status = os.waitpid(self.child, 0)[1]
        self.child = 0
        self.assertEqual(status, 0)

    def test_ctrl_c_stops_the_entry_and_not_the_session(self) -> None:
        self.type("print(1000 + 1) while true do end\n")
        self.await_text("1001")
        os.write(self.terminal, b"\x03")
        self.await_text("interrupted!")
        self.type("2000 + 2\n")
        self.await_text("2002")

    def test_utf8_arrives_whole_and_the_locale_stays(self) -> None:
        self.type("#'é€' * 111, os.setlocale()\n")
        self.await_text("555\tC\r\n")

    @unittest.skipUnless(ctypes.util.find_library("edit"), "libedit is not installed")
    def test_lines_can_be_recalled_and_edited(self) -> None:
        up, start_of_line = "\x1b[A", "\x01"
        self.type("20 + 3\n")
        self.await_text("23\r\n")
        self.type(f"{up}{start_of_line}9\n")
        self.await_text("923\r\n")


@unittest.skipUnless(ctypes.util.find_library("edit"), "libedit is not installed")
@signals_a_blocked_call
class SignalsAtThePrompt(CommandTest):
    def start_in_group(self, *arguments: str) -> None:
        """The group's other member prints the first signal that it gets, with SIGRTMIN to say that there was none."""
        watch = ("import signal; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()); print(flush=True); "
                 "print(int(signal.sigwait(signal.valid_signals())))")
        self.neighbour = subprocess.Popen([sys.executable, "-c", watch], stdout=subprocess.PIPE, text=True,
                                          preexec_fn=os.setpgrp)
        self.addCleanup(self.neighbour.__exit__, None, None, None)
        self.addCleanup(self.neighbour.kill)
        self.expect_line(self.neighbour, "")
        self.keyboard, self.terminal = pty.openpty()
        self.addCleanup(os.close, self.keyboard)
        self.addCleanup(os.close, self.terminal)
        self.usual_modes = termios.tcgetattr(self.terminal)

        def join_group() -> None:
            os.setpgid(0, self.neighbour.pid)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
                signal.signal(number, signal.SIG_DFL)

        self.repl = subprocess.Popen([TYCHO, *arguments], stdin=self.terminal, stdout=self.terminal, cwd=self.folder,
                                     env=ENVIRONMENT | {"TERM": "xterm", "EDITRC": os.devnull}, preexec_fn=join_group)
        self.addCleanup(self.repl.wait)
        self.addCleanup(self.repl.kill)
        wait_until(self.is_editing)

    def is_editing(self) -> bool:
        return not termios.tcgetattr(self.terminal)[3] & termios.ICANON

    def expect_quiet_end(self, status: int) -> None:
        self.assertEqual(self.repl.wait(TIMEOUT_SECONDS), status)
        self.assertEqual(termios.tcgetattr(self.terminal), self.usual_modes)
        self.neighbour.send_signal(signal.SIGRTMIN)
        self.expect_line(self.neighbour, f"{signal.SIGRTMIN:d}")

    def test_a_fatal_signal_ends_only_the_command(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            with self.subTest(number):
                self.start_in_group()
                self.repl.send_signal(number)
                self.expect_quiet_end(-number)

    @needs_profiler
    def test_the_profile_is_written_first(self) -> None:
        self.start_in_group("--cpu-prof")
        self.repl.terminate()
        self.expect_quiet_end(-signal.SIGTERM)
        self.assertEqual([path.suffix for path in self.folder.iterdir()], [".cpuprofile"])

    def test_editing_goes_on_after_a_stop_and_a_resize(self) -> None:
        self.start_in_group()
        self.repl.send_signal(signal.SIGTSTP)
        wait_until(lambda: os.waitid(os.P_PID, self.repl.pid, os.WSTOPPED | os.WNOHANG))
        self.assertEqual(termios.tcgetattr(self.terminal), self.usual_modes)
        self.repl.send_signal(signal.SIGCONT)
        wait_until(self.is_editing)
        self.repl.send_signal(signal.SIGWINCH)
        os.write(self.keyboard, b"os.exit(7)\n")
        self.expect_quiet_end(7)
