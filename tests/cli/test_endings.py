"""Errors, exit statuses and Ctrl-C."""
import signal

from command import TIMEOUT_SECONDS, CommandTest, Result

READY = "print 'ready' io.stdout:flush() "


class Errors(CommandTest):
    def test_an_uncaught_error_gets_a_traceback(self) -> None:
        self.write("a.lua", "local function f()\n  error 'boom'\nend\nf()")
        errors = ("tycho: a.lua:2: boom\nstack traceback:\n\t[C]: in function 'error'\n\ta.lua:2: in local 'f'\n"
                  "\ta.lua:4: in main chunk\n\t[C]: in ?\n")
        self.assertEqual(self.tycho("a.lua"), Result("", errors, 1))

    def test_error_objects_are_described(self) -> None:
        self.expect_failure(self.tycho("-eerror{}"), "tycho: (error object is a table value)")
        self.expect_failure(self.tycho("-eerror()"), "tycho: (error object is a nil value)")
        self.expect_failure(self.tycho("-eerror(1.5)"), "tycho: 1.5")
        self.assertEqual(self.tycho("-eerror(setmetatable({}, {__tostring = function() return 'mine' end}))"),
                         Result("", "tycho: mine\n", 1))

    def test_a_script_that_cannot_be_loaded(self) -> None:
        self.expect_failure(self.tycho("no.lua"), "tycho: cannot open no.lua: No such file or directory")
        self.assertEqual(self.tycho("-", typed="x ="), Result("", "tycho: stdin:1: unexpected symbol near <eof>\n", 1))

    def test_a_failure_stops_later_options(self) -> None:
        result = self.tycho("-lnowhere", "-eprint 'ran'", "-i")
        self.expect_failure(result, "tycho: module 'nowhere' not found:")
        self.assertNotIn("ran", result.output)

    def test_the_state_is_closed_unless_the_script_exits_without(self) -> None:
        setup = "-ekept = setmetatable({}, {__gc = function() print 'closed' end})"
        for ending, output, status in (("", "closed\n", 0), ("error()", "closed\n", 1), ("os.exit(3)", "", 3),
                                       ("os.exit(false, true)", "closed\n", 1)):
            result = self.tycho(setup, "-e", ending)
            self.assertEqual((result.output, result.status), (output, status), ending)

    def test_closing_ends_variables_and_flushes_files(self) -> None:
        self.write("app.lua", "file = io.open('out', 'w') file:write 'written' "
                              "local _ <close> = setmetatable({}, {__close = function() file:write ', closed' end}) "
                              "if ... then os.exit(true, true) end")
        for arguments in ((), ("exit",)):
            self.assertEqual(self.tycho("app.lua", *arguments), Result(""))
            self.assertEqual((self.folder / "out").read_text(), "written, closed")


class Interrupts(CommandTest):
    def test_ctrl_c_is_an_error_in_the_running_code(self) -> None:
        process = self.start("-e", READY + "while true do end")
        self.expect_line(process, "ready")
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=TIMEOUT_SECONDS)
        self.assertRegex(errors, r"\Atycho: .*interrupted!\nstack traceback:\n")
        self.assertEqual(process.returncode, 1)

    def test_the_first_can_be_caught_and_the_second_kills(self) -> None:
        process = self.start("-e", f"pcall(function() {READY} while true do end end) {READY} while true do end")
        for _ in range(2):
            self.expect_line(process, "ready")
            process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(TIMEOUT_SECONDS), -signal.SIGINT)
