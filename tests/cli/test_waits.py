"""--wait-prof and --wait-top, and the Lua module's wait profiles."""
import re
import signal
from pathlib import Path

from command import CommandTest, needs_profiler, signals_a_blocked_call, wait_until
from profiles import READY, read_stacks

# The helpers' names give nothing away. `tick` resumes what waits, after a moment's work.
SCHEDULER = """local pending = {}
local function park(ticks) pending[coroutine.running()] = ticks coroutine.yield() end
local function delay(ticks) park(ticks) end
local function tick()
    local start = os.clock() repeat until os.clock() - start > 0.001
    for thread, ticks in pairs(pending) do
        pending[thread] = ticks > 1 and ticks - 1 or nil
        if ticks == 1 then coroutine.resume(thread) end
    end
end
local function query() delay(1) end
local function pay() delay(5) end
local function request() query() pay() end
local function worker() park(math.huge) end
"""
APP = SCHEDULER + """for _ = 1, 50 do coroutine.wrap(worker)() end
for _ = 1, 3 do coroutine.wrap(request)() end
local function abandoned() coroutine.yield() end
collectgarbage "stop" do coroutine.wrap(abandoned)() end
for _ = 1, 6 do tick() end
"""


def read_waiters(path: Path) -> set[str]:
    return {line.split()[0] for line in path.read_text().splitlines() if ";" in line}


@needs_profiler
class Waits(CommandTest):
    def test_the_report_ranks_the_callers_of_helpers(self) -> None:
        self.write("app.lua", APP)
        result = self.tycho("--wait-top", "app.lua")
        summary, functions, helpers, workers, requests, stacks = result.errors.split("\n\n")
        self.assertRegex(summary, r"^Wait profile: .* waited in 56 waits")
        rows = re.findall(r"(?m) (\d+) +\S+ \w+  (\w+) +app.lua", functions)
        self.assertEqual((rows[0], set(rows)), (("50", "worker"), {("50", "worker"), ("3", "pay"), ("3", "query")}))
        self.assertEqual(re.findall(r"(\w+) +app.lua", helpers), ["park", "delay"])
        self.assertIn("that run worker", workers)
        shares = re.findall(r"([\d.]+)% .* (?:pay|query) +app.lua:1[12]  local function", requests)
        self.assertAlmostEqual(sum(map(float, shares)), 100, delta=0.2)
        self.assertRegex(stacks, r"coroutine.yield.*\n +park app.lua:2\n +delay app.lua:3\n +pay app.lua:12\n")
        self.assertNotIn("abandoned", result.errors)

    def test_every_format_is_written(self) -> None:
        self.write("app.lua", APP)
        self.tycho("--wait-prof", "--wait-prof-dir=out", "app.lua")
        (path,) = self.folder.glob("out/Wait.*.cpuprofile")
        self.assertIn("request;pay;delay;park;coroutine.yield", read_stacks(path))
        for extension, words in {"pprof": b"delay", "folded": b";pay ", "svg": b"<svg", "txt": b"Helpers"}.items():
            self.assertEqual(self.tycho("--wait-prof", f"--wait-prof-name=a.{extension}", "app.lua").errors, "")
            self.assertIn(words, (self.folder / f"a.{extension}").read_bytes())

    def test_every_ending_counts_what_still_waits_and_not_what_is_abandoned(self) -> None:
        for ending in ("", "error 'no'", "os.exit(3)", "os.exit(0, true)"):
            self.write("app.lua", APP + ending)
            self.tycho("--wait-prof", "--wait-prof-name=a.folded", "app.lua")
            self.assertEqual(read_waiters(self.folder / "a.folded"), {"worker", "request"}, ending)
            (self.folder / "a.folded").unlink()

    @signals_a_blocked_call
    def test_a_blocked_program_that_is_killed_says_what_it_cannot_know(self) -> None:
        self.write("app.lua", APP + READY + "io.read()")
        process = self.start("--wait-top", "app.lua")
        self.expect_line(process, "ready")
        wait_until(lambda: Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2][0] == "S")
        process.send_signal(signal.SIGTERM)
        process.wait()
        self.assertRegex(process.communicate()[1], r"in 57 waits.*could not be reached(.|\n)* worker ")

    def test_a_signal_starts_a_profile_and_the_next_writes_it(self) -> None:
        self.write("app.lua", APP + READY + "while true do tick() end")
        process = self.start("--wait-prof-signal=USR2", "--wait-prof-name=a.folded", "app.lua")
        self.expect_line(process, "ready")

        # Signals that come close together count as one, and a stalled program may miss a whole recording.
        def signal_and_look() -> bool:
            process.send_signal(signal.SIGUSR2)
            return any(read_waiters(path) == {"worker"} for path in self.folder.glob("a*.folded"))
        wait_until(signal_and_look)

    def test_a_forked_child_has_only_its_own_waits(self) -> None:
        result = self.host("--wait-prof --wait-prof-name=a.folded", """
            function before() coroutine.yield() end function across() coroutine.yield() end
            local done = coroutine.wrap(before) done() done() kept = coroutine.wrap(across) kept()
            if host.fork() ~= 0 then host.wait() end""")
        self.assertEqual(result.errors, "")
        (child,) = self.folder.glob("a.pid*.folded")
        self.assertEqual((read_waiters(self.folder / "a.folded"), read_waiters(child)),
                         ({"before", "across"}, {"across"}))

    def test_a_flag_without_effect_is_refused(self) -> None:
        self.assertIn("--wait-prof-name must be used with --wait-prof", self.tycho("--wait-prof-name=a", "-v").errors)

    def test_the_lua_module(self) -> None:
        self.write("app.lua", "local profiler = require 'tycho.profiler' profiler.start_wait 'load' " + APP + """
            local profile <close> = profiler.stop_wait()
            local summary, site = profile:summary(), profile:sites()[1]
            print(summary.title, summary.waits, summary.unfinished, site.waits, site.stack[3].name, site.stack[3].line)
            print(profile:save "a.folded", profile:report(1):match "Functions that wait", pcall(profiler.read_wait))""")
        first, second = self.tycho("app.lua").output.splitlines()
        self.assertEqual(first, "load\t56\t50\t50\tworker\t14")
        self.assertRegex(second, "^true\tFunctions that wait\tfalse\t.*wait recording")
