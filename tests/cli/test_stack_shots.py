"""Stack shots, whose reports go to stderr."""
from command import CommandTest, needs_profiler

APP = """local profiler = require "tycho.profiler"
local function target() profiler.stackshot(OPTIONS) end
local function often() target() end
local function seldom() target() end
local function once() target() end
for _ = 1, 15 do often() end
for _ = 1, 4 do seldom() end
once()
"""


@needs_profiler
class StackShots(CommandTest):
    def last_report(self, options: str, ending: str = "") -> str:
        self.write("app.lua", APP.replace("OPTIONS", options) + ending)
        return self.tycho("app.lua").errors.rpartition("Stack shot at ")[2]

    def test_the_hottest_stacks_come_under_their_rank_and_share(self) -> None:
        self.assertEqual(self.last_report("{ frames = 2, top = 2 }"),
                         "app.lua:2: 20 hits from 3 stacks\n"
                         "  #1  75.0%  (15)\n        target app.lua:2\n        often app.lua:3\n"
                         "  #2  20.0%  (4)\n        target app.lua:2\n        seldom app.lua:4\n")

    def test_frames_are_skipped_and_kept(self) -> None:
        self.assertEqual(self.last_report("{ frames = 1 }"),
                         "app.lua:2: 20 hits from 1 stack\n  #1  100.0%  (20)\n        target app.lua:2\n")
        self.assertEqual(self.last_report("{ skip = 2, top = 1 }"),
                         "app.lua:2: 20 hits from 3 stacks\n  #1  75.0%  (15)\n        (main chunk) app.lua:6\n")
        self.assertIn("100.0%  (20)\n        (program)\n", self.last_report("{ skip = 100 }"))

    def test_functions_that_no_library_holds_are_named(self) -> None:
        calls = {"coroutine.wrap(shot)()": "coroutine.wrap function",
                 "for _ in coroutine.wrap(shot) do end": "coroutine.wrap function",
                 "local step = coroutine.wrap(shot) step()": "step",
                 "local _ = setmetatable({}, { __index = coroutine.wrap(shot) }).x": "__index"}
        for call, name in calls.items():
            self.write("app.lua", "local function shot() require('tycho.profiler').stackshot() end " + call)
            self.assertIn(f"        {name} [built in]\n", self.tycho("app.lua").errors)

    def test_the_last_report_comes_however_the_script_ends(self) -> None:
        for ending in ("os.exit(3)", "os.exit(0, true)", "error 'boom'"):
            self.assertRegex(self.last_report("", ending), r"\Aapp.lua:2: 20 hits", ending)

    def test_each_line_is_a_site_up_to_a_limit(self) -> None:
        errors = self.tycho("-lp=tycho.profiler", "-eload(('p.stackshot()\\n'):rep(300), '=many')()").errors
        self.assertIn("Stack shot at many:256: 1 hit from 1 stack\n", errors)
        self.assertIn("Stack shot at (other sites): 44 hits from 44 stacks\n", errors)

    def test_reports_keep_coming_while_the_script_is_blocked(self) -> None:
        process = self.start("-erequire('tycho.profiler').stackshot { frames = 1 } io.read()")
        assert process.stderr is not None
        for _ in range(2):
            report = [process.stderr.readline() for _ in range(3)]
            self.assertEqual(report[0], "Stack shot at (command line):1: 1 hit from 1 stack\n")
        self.assertIsNone(process.poll())
