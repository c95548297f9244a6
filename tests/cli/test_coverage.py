"""--coverage: its counts, its endings, and the file that many add to."""
import re
import shutil
import signal
import subprocess
import unittest

from command import TIMEOUT_SECONDS, TYCHO, Result, needs_profiler, signals_a_blocked_call
from linked_host import LinkedHostTest

# Each line that has code ends in its count.
APP = """local function sum(limit)
    local total = 0                              -- 2
    for i = 1, limit do                          -- 12
        if i % 2 == 0 then                       -- 10
            total = total + i                    -- 5
        elseif i > 100 then                      -- 5
            total = 0                            -- 0
        end
    end
    for _, value in ipairs { 1, 2, 3 } do        -- 8
        if value == 9 then break end             -- 6
    end                                          -- 2
    return total                                 -- 2
end                                              -- 1
local function drain(left)
    repeat
        left = left - 1                          -- 4
        if left == 2 then break end              -- 4
    until left <= 0                              -- 3
end                                              -- 3
local function fail()
    local x = nil + 1                            -- 1
    return x                                     -- 0
end                                              -- 1
local unused = { function() end, function() end } -- 1
sum(10) sum(0) drain(5) drain(1) pcall(fail)     -- 1
"""
LIBRARY = "return function()\n    return 1\nend\n"
OTHER_TOOLS = "TN:\nSF:/src/main.c\nFN:3,9,main\nDA:4,1\nBRDA:4,0,0,-\nend_of_record\n"


@needs_profiler
class Coverage(LinkedHostTest):
    def setUp(self) -> None:
        super().setUp()
        self.folder = self.folder.resolve()
        self.write("lib.lua", LIBRARY)

    def read(self, name: str = "lcov.info") -> dict[str, dict[str, int]]:
        """The counts of each source file, by a line's number or a function's name."""
        files: dict[str, dict[str, int]] = {}
        for record in (self.folder / name).read_text().split("end_of_record\n")[:-1]:
            path = re.findall(r"(?m)^SF:(.*)", record)[0].removeprefix(f"{self.folder}/")
            self.assertNotIn(path, files)
            files[path] = {line: int(count) for line, count in re.findall(r"(?m)^DA:(\d+),(\d+)", record)}
            files[path] |= {name: int(count) for count, name in re.findall(r"(?m)^FNDA:(\d+),(.*)", record)}
        return files

    def expect_calls(self, count: int) -> None:
        self.assertEqual(self.read()["lib.lua"]["2"], count)

    def test_lines_and_functions_are_counted(self) -> None:
        self.write("app.lua", APP)
        self.assertEqual(self.tycho("--coverage", "app.lua"), Result(""))
        lines = {str(number): int(line.split("-- ")[1])
                 for number, line in enumerate(APP.split("\n"), 1) if "--" in line}
        functions = {"sum": 2, "drain": 2, "fail": 1, "(anonymous)@25:18": 0, "(anonymous)@25:34": 0}
        self.assertEqual(self.read(), {"app.lua": lines | functions})

    def test_a_programs_own_hook_and_dump_see_no_difference(self) -> None:
        self.write("app.lua", APP + "print(#string.dump(sum), load(string.dump(sum)) ~= nil)")
        hook = "debug.sethook(function(_, line) io.write(line, ' ') end, 'l')"
        self.assertEqual(self.tycho("--coverage", "-e", hook, "app.lua"), self.tycho("-e", hook, "app.lua"))
        self.assertEqual(self.read()["app.lua"]["3"], 12)

    def test_every_ending_writes_the_file(self) -> None:
        endings = ["", "error 'x'", "os.exit(3)", "os.exit(0, true)", "coroutine.wrap(os.exit)()"]
        for count, ending in enumerate(endings, 1):
            self.tycho("--coverage", "-e", "dofile 'lib.lua'()" + ending)
            self.expect_calls(count)
        self.tycho("--coverage", "-e", "kept = setmetatable({}, { __gc = dofile 'lib.lua' })")
        self.host("--coverage", "dofile 'lib.lua'() return 'leave open'")
        self.expect_status(self.start_host("--coverage", "dofile 'lib.lua'() os.exit()"), 0)
        self.expect_calls(len(endings) + 3)

    @signals_a_blocked_call
    def test_a_signal_writes_the_file(self) -> None:
        for count, rest in enumerate(["io.read()", "while true do end"], 1):
            process = self.start("--coverage", "-e", "dofile 'lib.lua'() print 'ready' " + rest)
            self.expect_line(process, "ready")
            process.terminate()
            self.assertEqual(process.wait(TIMEOUT_SECONDS), -signal.SIGTERM)
            self.expect_calls(count)

    def test_states_and_processes_add_up(self) -> None:
        processes = [self.start("--coverage", "-e", "dofile 'lib.lua'()") for _ in range(16)]
        self.assertEqual(self.host("--coverage", *["dofile 'lib.lua'()"] * 8), Result(""))
        self.assertEqual([process.wait(TIMEOUT_SECONDS) for process in processes], [0] * 16)
        self.expect_calls(24)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["lcov.info", "lib.lua"])

    def test_what_ran_before_a_fork_counts_once(self) -> None:
        self.host("--coverage", """dofile 'lib.lua'() collectgarbage() local f = dofile 'lib.lua' f()
                                   if host.fork() == 0 then f() else host.wait() end f()""")
        self.expect_calls(5)

    def test_what_ran_before_a_fork_outlives_a_parent_that_writes_nothing(self) -> None:
        # The host's output ends only when the last of its descendants has.
        self.host("--coverage", """local f = dofile 'lib.lua'
            for _ = 1, 2 do f() if host.fork() ~= 0 then os.execute 'kill -KILL $PPID' end end
            for _ = 1, 3 do f() if host.fork() == 0 then break end end""")
        self.expect_calls(5)

    def test_a_child_that_cannot_write_leaves_its_parents_counts(self) -> None:
        result = self.host("--coverage", """dofile 'lib.lua'() io.open('lcov.info', 'w'):write 'mine':close()
                                            if host.fork() ~= 0 then host.wait() os.remove 'lcov.info' end""")
        self.assertEqual(result.errors.count("cannot add coverage"), 1)
        self.expect_calls(1)

    def test_counts_are_the_same_in_machine_code(self) -> None:
        self.write("app.lua", APP + "for i = 1, 3000 do sum(i % 7) sum(2.5) drain(i % 5) pcall(fail) pcall(sum) end")
        for number, flag in enumerate(["--jitless", "--jit-threshold=1", "--jit-threshold=1000"]):
            self.assertEqual(self.tycho(f"--coverage={number}.info", flag, "app.lua"), Result(""))
            self.assertEqual(self.read(f"{number}.info"), self.read("0.info"))
        self.assertEqual(self.read("0.info")["app.lua"]["sum"], 9002)

    def test_paths_do_not_depend_on_the_working_folder(self) -> None:
        (self.folder / "sub").mkdir()
        (self.folder / "sub/link.lua").symlink_to("../lib.lua")
        self.host("--coverage", "local f = dofile './lib.lua' host.chdir 'sub' f() dofile 'link.lua'()")
        self.tycho("--coverage", "--exec", "sh", "-c", f"cd sub && {TYCHO} -e 'dofile \"../lib.lua\"()'")
        self.assertEqual(self.read(), {"lib.lua": {"2": 3, "3": 3, "(anonymous)@1": 3}})

    def test_code_that_is_collected_or_loaded_again_keeps_its_counts(self) -> None:
        self.tycho("--coverage", "-e", """for _ = 1, 50 do dofile 'lib.lua'() collectgarbage() end
            load(io.open 'lib.lua':read 'a', '@lib.lua')()() load(string.dump(dofile 'lib.lua'))()""")
        self.expect_calls(52)

    def test_only_files_that_can_be_shown_are_listed(self) -> None:
        for name in ("gone.lua", "two\nlines.lua", "é, and: more.lua"):
            self.write(name, LIBRARY)
        result = self.tycho("--coverage", "-e", """dofile 'gone.lua' os.remove 'gone.lua' dofile 'two\\nlines.lua'
            dofile 'é, and: more.lua' load 'return'() load('return', '@nowhere.lua')() load('return', '@.')()
            load(string.dump(load 'return', true), '@lib.lua')()""", "-", typed="return")
        self.assertEqual((result, list(self.read())), (Result(""), ["é, and: more.lua"]))

    def test_counts_start_anew_when_their_source_changes(self) -> None:
        self.tycho("--coverage", "-e", "dofile 'lib.lua'()")
        self.write("lib.lua", LIBRARY.replace("1", "2"))
        self.assertEqual(self.tycho("--coverage", "-e", "dofile 'lib.lua'").errors, "")
        self.expect_calls(0)
        result = self.tycho("--coverage", "-e", "dofile 'lib.lua'() io.open('lib.lua', 'w'):close() dofile 'lib.lua'")
        self.assertRegex(result.errors, "^tycho: '.*/lib.lua' has changed, so its earlier coverage is left out\n$")
        self.assertEqual(self.read(), {"lib.lua": {"1": 1}})

    def test_another_tools_records_are_kept(self) -> None:
        self.write("lcov.info", OTHER_TOOLS)
        for _ in range(2):
            self.tycho("--coverage", "-e", "dofile 'lib.lua'()")
        self.assertTrue((self.folder / "lcov.info").read_text().startswith(OTHER_TOOLS))
        self.expect_calls(2)

    def test_comments_and_empty_tests_may_stand_between_records(self) -> None:
        self.write("lcov.info", "TN:\n")
        self.tycho("--coverage", "-e", "dofile 'lib.lua'()")
        self.write("lcov.info", "# first\n" + (self.folder / "lcov.info").read_text() + " \n# last\nTN:\n")
        self.assertEqual(self.tycho("--coverage", "-e", "dofile 'lib.lua'()"), Result(""))
        self.assertTrue((self.folder / "lcov.info").read_text().startswith("# first\n# last\nTN:tycho_"))
        self.expect_calls(2)

    def test_the_file_keeps_its_permissions(self) -> None:
        self.write("lcov.info", "")
        for count, mode in enumerate([0o600, 0o666], 1):
            (self.folder / "lcov.info").chmod(mode)
            self.tycho("--coverage", "-e", "dofile 'lib.lua'()")
            self.expect_calls(count)
            self.assertEqual((self.folder / "lcov.info").stat().st_mode & 0o777, mode)

    def test_any_other_file_is_left_alone(self) -> None:
        complaint = f"tycho: cannot add coverage to '{self.folder}/notes': it holds something other than LCOV's records"
        for text in (LIBRARY, "TODO: this\n", "# Heading\nText\n", OTHER_TOOLS + "SF:/cut.c\n",
                     OTHER_TOOLS.replace("\n", "\r")):
            self.write("notes", text)
            self.assertEqual(self.tycho("--coverage=notes", "-e", "print 'ran'"), Result("", complaint + "\n", 1))
            self.assertEqual((self.folder / "notes").read_bytes(), text.encode())
        (self.folder / "notes").unlink()
        result = self.tycho("--coverage=notes", "-e", "io.open('notes', 'w'):write 'mine':close()")
        self.assertEqual((result.errors, (self.folder / "notes").read_text()), (complaint + "\n", "mine"))

    def test_the_file_may_be_a_stream_or_in_a_new_folder(self) -> None:
        output = self.tycho("--coverage=/dev/stdout", "lib.lua").output
        self.tycho("--coverage=a/b.info", "--diagnostic-dir=out", "lib.lua")
        self.assertIn("DA:2,0\n", output)
        self.assertEqual((self.folder / "out/a/b.info").read_text(), output)

    @unittest.skipUnless(shutil.which("genhtml") and shutil.which("busted"), "needs lcov and busted")
    def test_genhtml_reads_a_busted_run(self) -> None:
        self.write("lib_spec.lua", "it('gives 1', function() assert.equal(1, require 'lib'()) end)")
        for _ in range(2):
            result = self.tycho("--coverage", str(shutil.which("busted")), "lib_spec.lua")
            self.assertEqual((result.errors, result.status), ("", 0))
        self.expect_calls(2)
        done = subprocess.run(["genhtml", "-o", "html", "lcov.info"], cwd=self.folder, capture_output=True, text=True,
                              check=True)
        self.assertEqual(done.stderr, "")
        self.assertRegex(done.stdout, r"lines\.+: \d+\.\d%.*\n +functions\.+: \d+\.\d%")
        (page,) = self.folder.glob("html/**/lib.lua.gcov.html")
        self.assertRegex(page.read_text(), r"2 :     return 1")
