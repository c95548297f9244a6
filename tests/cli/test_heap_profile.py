"""--heap-prof and its relatives: what counts as live however the program ends, and recordings between signals."""
import json
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Any

from command import TIMEOUT_SECONDS, CommandTest, needs_profiler, signals_a_blocked_call, wait_until

MEGABYTE = 1_000_000
EXACT = ("--heap-prof-interval=1", "--heap-prof-name=out.heapprofile")
FUNCTIONS = """collectgarbage 'stop'
local cache = {}
local function leak() cache[#cache + 1] = ('x'):rep(1000000) end
local function churn() local _ = ('y'):rep(3000000) end
local function say(word) print(word) io.stdout:flush() end
"""
PROGRAM = FUNCTIONS + "leak() churn() say 'ready' "


def bytes_by_function(path: Path) -> "Counter[str]":
    """Includes what each function calls."""
    totals: Counter[str] = Counter()

    def visit(node: dict[str, Any]) -> int:
        total: int = node["selfSize"] + sum(map(visit, node["children"]))
        totals[node["callFrame"]["functionName"]] += total
        return total

    visit(json.loads(path.read_text("utf-8"))["head"])
    return totals


def is_asleep(process: "subprocess.Popen[str]") -> bool:
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2][0] == "S"


@needs_profiler
class HeapProfile(CommandTest):
    def megabytes(self, name: str = "out.heapprofile") -> tuple[int, int]:
        totals = bytes_by_function(self.folder / name)
        return totals["leak"] // MEGABYTE, totals["churn"] // MEGABYTE

    def start_script(self, text: str, *flags: str) -> "subprocess.Popen[str]":
        self.write("app.lua", text)
        process = self.start(*flags, *EXACT, "app.lua")
        self.expect_line(process, "ready")
        return process

    def test_a_file_level_local_is_live_however_the_script_ends(self) -> None:
        endings = {"": 0, "return 1, 2": 0, "local guard <close> = nil": 0, "error 'boom'": 1, "os.exit(3)": 3,
                   "os.exit(4, true)": 4, "coroutine.wrap(os.exit)(5)": 5, "return os.time()": 0,
                   "return say 'bye'": 0, "return (function() error 'boom' end)()": 1,
                   "return (function(...) os.exit(...) end)(6)": 6}
        for ending, status in endings.items():
            with self.subTest(ending):
                self.write("app.lua", PROGRAM + ending)
                self.assertEqual(self.tycho("--heap-prof", *EXACT, "app.lua").status, status)
                self.assertEqual(self.megabytes(), (1, 0))
                (self.folder / "out.heapprofile").unlink()

    def test_a_chunk_that_ends_in_a_tail_call_keeps_what_the_callee_holds(self) -> None:
        self.write("app.lua", FUNCTIONS + "local function main() leak() churn() end return main()")
        self.tycho("--heap-prof", *EXACT, "app.lua")
        self.assertEqual(self.megabytes(), (1, 0))

    def test_an_array_that_grows_where_it_lies_counts_once_for_the_last_to_grow_it(self) -> None:
        self.write("app.lua", "local list = {} local function churn() for i = 1, 1 << 17 do list[i] = i end end "
                              "local function leak() list[#list + 1] = 0 end churn() leak()")
        for flags, expected in (((), (4, 0)), (("--heap-prof-peak",), (4, 0)), (("--heap-prof-allocated",), (4, 4))):
            self.tycho("--heap-prof", *flags, *EXACT, "app.lua")
            self.assertEqual(self.megabytes(), expected, flags)

    def profile_launcher(self, launcher: str, program: str = PROGRAM) -> tuple[int, int]:
        self.write("app.lua", program)
        self.write("launcher.lua", launcher)
        self.assertEqual(self.tycho("--heap-prof", *EXACT, "launcher.lua").errors, "")
        return self.megabytes()

    def test_a_program_that_is_a_launchers_last_act_shows_its_leak(self) -> None:
        self.write("middle.lua", "local name = 'app' return require(name)")
        launchers = ["require 'app'", "dofile 'app.lua'", "return require 'app'", "return dofile 'app.lua'",
                     "App = require 'app'", "local app = require 'app' return app", "assert(loadfile 'app.lua')(...)",
                     "return loadfile 'app.lua'()", "dofile 'middle.lua'", "assert(pcall(require, 'app'))",
                     "xpcall(loadfile 'app.lua', debug.traceback)", "os.exit(dofile 'app.lua')",
                     "local M = {} M.app = require 'app' return M", "_G.app = require 'app'",
                     "local M, name = {}, 'app' M[name] = require(name)", "return { app = require 'app' }",
                     "local ok, why = pcall(dofile, 'app.lua') if not ok then print(why) os.exit(1) end",
                     "local function main() if arg then dofile 'app.lua' else print 'usage' end end main()"]
        for launcher in launchers:
            for ending in ("", "return 0", "return say 'bye'"):
                with self.subTest(launcher=launcher, ending=ending):
                    self.assertEqual(self.profile_launcher(launcher, PROGRAM + ending), (1, 0))
        for launcher in ("dofile 'app.lua' os.exit(0, true)", "coroutine.wrap(loadfile 'app.lua')()"):
            with self.subTest(launcher):
                self.assertEqual(self.profile_launcher(launcher), (1, 0))

    def test_a_launched_program_shows_a_string_that_it_kept_while_the_collector_runs(self) -> None:
        program = "local function leak() return ('x'):rep(1000000) end local kept = leak() local guard <close> = nil"
        launcher = "collectgarbage('incremental', 1, 1000) require 'app'"
        self.assertEqual(self.profile_launcher(launcher, program), (1, 0))

    def test_the_locals_of_a_file_are_not_live_if_the_script_went_on(self) -> None:
        for rest in ("print 'done'", "local t = {}", "if arg then os.time() end", "for _ = 1, 3 do end"):
            for ending in ("", "return say 'bye'") if "if" not in rest else ("",):
                with self.subTest(rest=rest, ending=ending):
                    self.assertEqual(self.profile_launcher("require 'app' " + rest, PROGRAM + ending), (0, 0))

    def test_the_locals_of_a_file_are_collected_as_without_the_profiler(self) -> None:
        self.write("app.lua", "local guard = setmetatable({}, { __gc = function() print 'finalized' end })")
        result = self.tycho("--heap-prof", *EXACT, "-e", "dofile 'app.lua' collectgarbage() print 'after'")
        self.assertEqual(result.output, "finalized\nafter\n")

    def test_the_locals_of_a_file_are_not_held_while_other_c_code_runs(self) -> None:
        self.write("app.lua", "local guard = setmetatable({}, { __gc = function() print 'finalized' end }) return 1")
        # gsub calls `require` twice, which runs the file and then collects, with no Lua in between.
        code = "package.preload.collect = collectgarbage string.gsub('app collect', '%a+', require) print 'after'"
        self.assertEqual(self.tycho("--heap-prof", *EXACT, "-e", code).output, "finalized\nafter\n")

    def test_locals_that_a_tail_call_dropped_are_still_collected(self) -> None:
        self.write("app.lua", PROGRAM + "return (function() collectgarbage() end)()")
        self.tycho("--heap-prof", *EXACT, "app.lua")
        self.assertEqual(self.megabytes(), (0, 0))

    def test_a_fatal_signal_marks_a_running_program(self) -> None:
        for number, status in ((signal.SIGTERM, -signal.SIGTERM), (signal.SIGINT, 1)):
            process = self.start_script(PROGRAM + "while true do end", "--heap-prof")
            process.send_signal(number)
            self.assertEqual(process.wait(TIMEOUT_SECONDS), status)
            self.assertEqual(self.megabytes()[0], 1)
            (self.folder / "out.heapprofile").unlink()

    @signals_a_blocked_call
    def test_a_fatal_signal_warns_if_a_blocked_program_cannot_be_marked(self) -> None:
        process = self.start_script(PROGRAM + "io.read()", "--heap-prof")
        wait_until(lambda: is_asleep(process))
        process.terminate()
        self.assertEqual(process.wait(TIMEOUT_SECONDS), -signal.SIGTERM)
        assert process.stderr is not None
        self.assertIn("out.heapprofile': garbage not yet collected counts as live", process.stderr.read())
        self.assertEqual(self.megabytes(), (1, 3))

    @signals_a_blocked_call
    def test_a_blocked_program_is_reported_as_of_its_last_collection(self) -> None:
        process = self.start_script(FUNCTIONS + "leak() churn() collectgarbage() churn() say 'ready' io.read()",
                                    "--heap-prof")
        wait_until(lambda: is_asleep(process))
        process.terminate()
        self.assertEqual(process.wait(TIMEOUT_SECONDS), -signal.SIGTERM)
        assert process.stderr is not None
        self.assertRegex(process.stderr.read(),
                         r"as of the last completed collection, at \d{4}-\d\d-\d\d [\d:]{8} UTC, "
                         r"[\d.]+ \w?s earlier, without 2\.9 MiB allocated since")
        self.assertEqual(self.megabytes(), (1, 0))

    @signals_a_blocked_call
    def test_a_snapshot_that_must_wait_says_so(self) -> None:
        self.write("app.lua", PROGRAM + "io.read()")
        process = self.start("--heapsnapshot-signal=USR2", "app.lua")
        self.expect_line(process, "ready")
        wait_until(lambda: is_asleep(process))
        process.send_signal(signal.SIGUSR2)
        assert process.stderr is not None
        self.assertEqual(process.stderr.readline(), "tycho: the heap snapshot waits until the program next runs Lua\n")
        process.communicate(timeout=TIMEOUT_SECONDS)
        self.assertEqual(len(list(self.folder.glob("*.heapsnapshot"))), 1)

    def test_allocated_counts_garbage_too(self) -> None:
        self.write("app.lua", PROGRAM + "collectgarbage()")
        self.tycho("--heap-prof", "--heap-prof-allocated", *EXACT, "app.lua")
        leak, churn = self.megabytes()
        self.assertTrue(leak >= 1 and churn == 3 * leak, (leak, churn))

    def test_the_default_name_and_interval(self) -> None:
        self.write("app.lua", FUNCTIONS + "for _ = 1, 100 do leak() end")
        self.tycho("--heap-prof", "app.lua")
        (path,) = self.folder.glob("Heap.*")
        self.assertRegex(path.name, r"^Heap\.\d{8}\.\d{6}\.\d+\.0\.001\.heapprofile$")
        self.assertAlmostEqual(self.megabytes(path.name)[0], 100, delta=25)

    def test_top_names_the_leaking_line_and_writes_no_file(self) -> None:
        self.write("app.lua", PROGRAM)
        result = self.tycho("--heap-top=1", "--heap-prof-interval=1", "app.lua")
        self.assertRegex(result.errors, r"leak +app\.lua:3")
        self.assertNotIn("churn", result.errors)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["app.lua"])

    def test_the_script_cannot_stop_the_flags_recording(self) -> None:
        self.write("app.lua", "assert(not pcall(require 'tycho.profiler'.stop_heap)) " + PROGRAM)
        self.assertEqual(self.tycho("--heap-prof", *EXACT, "app.lua").status, 0)
        self.assertEqual(self.megabytes(), (1, 0))

    @signals_a_blocked_call
    def test_signals_record_a_server_that_rests_between_requests(self) -> None:
        process = self.start_script(PROGRAM + "for line in io.lines() do if line == 'work' then leak() churn() end "
                                    "say 'done' end", "--heap-prof-signal=SIGUSR2")

        def request(line: str) -> None:
            assert process.stdin is not None
            print(line, file=process.stdin, flush=True)
            self.expect_line(process, "done")

        def switch() -> None:
            wait_until(lambda: is_asleep(process))
            process.send_signal(signal.SIGUSR2)
            time.sleep(0.5)  # nothing shows that a recording has begun

        switch()
        request("work")
        request("work")
        switch()
        wait_until((self.folder / "out.heapprofile").exists)
        self.assertGreaterEqual(self.megabytes()[0], 2)
        request("wake")
        self.assertEqual(self.megabytes(), (2, 0))

        switch()
        switch()
        wait_until((self.folder / "out.2.heapprofile").exists)
        self.assertEqual(self.megabytes("out.2.heapprofile"), (0, 0))

        switch()
        request("work")
        output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
        self.assertEqual(output, "")
        self.assertRegex(errors, r"\A[^\n]*the program is blocked, and will write it again when it next runs Lua\n\Z")
        self.assertEqual(self.megabytes("out.3.heapprofile"), (1, 0))
