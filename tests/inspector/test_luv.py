"""Programs on Debian's luv, whose loop the servers and the heap's signals wake without their noticing."""
import signal

from client import MEGABYTE, TIMEOUT_SECONDS, TYCHO, Program, ServerTest, get, port_of
from pprof_reader import Profile

# It sleeps until it is killed, but for a line on stdin.
IDLE = """local uv = require "luv"
local function keep() return ("k"):rep(8 << 20) end
local function waste() return #("w"):rep(16 << 20) end
collectgarbage "stop"
function work() kept = keep() waste() print "ready" io.stdout:flush() end
local input = uv.new_pipe()
input:open(0)
input:read_start(function() work() end)
work() uv.run()
"""


class Luv(ServerTest):
    def start_idle(self, *flags: str) -> Program:
        (self.folder / "app.lua").write_text(IDLE)
        program = self.start(TYCHO, *flags, "app.lua")
        self.assertEqual(program.read_line(), "ready")
        return program

    def expect_marked(self, data: bytes) -> None:
        profile = Profile(data)
        live = profile.totals("inuse_space")
        self.assertEqual((round(live["keep"] / MEGABYTE), live["waste"], profile.comments), (8, 0, ""))

    def test_a_heap_scrape_wakes_the_loop(self) -> None:
        self.expect_marked(get(port_of(self.start_idle("--pprof=0").read_url()), "/debug/pprof/heap")[1])

    def test_a_count_of_coroutines_wakes_the_loop(self) -> None:
        url = self.serve("""local uv = require "luv"
            local function nap() coroutine.yield() end
            kept = coroutine.wrap(nap) kept()
            uv.new_timer():start(1e7, 0, print) print "ready" uv.run()""", "--pprof=0")[1]
        profile = Profile(get(port_of(url), "/debug/pprof/goroutine")[1])
        self.assertEqual((profile.totals("goroutine")["nap"], "reached" in profile.comments), (1, False))

    def test_the_snapshot_signal_wakes_the_loop(self) -> None:
        self.start_idle("--heapsnapshot-signal=USR2").process.send_signal(signal.SIGUSR2)
        self.eventually(lambda: list(self.folder.glob("*.heapsnapshot")))

    def test_the_profile_signal_wakes_the_loop(self) -> None:
        program = self.start_idle("--heap-prof-signal=USR2", "--heap-prof-name=a.pprof", "--heapsnapshot-signal=USR2")
        program.process.send_signal(signal.SIGUSR2)
        self.eventually(lambda: list(self.folder.glob("*.heapsnapshot")))
        for _ in range(2):  # the recording begins at the safe point after the snapshot's, at the latest
            program.type("")
            self.assertEqual(program.read_line(), "ready")
        program.process.send_signal(signal.SIGUSR2)
        path = self.folder / "a.pprof"
        self.eventually(lambda: path.exists() and not Profile(path.read_bytes()).comments)
        self.expect_marked(path.read_bytes())

    def test_a_sleeping_loop_is_served_and_its_signals_work(self) -> None:
        program, url = self.serve("""
            local uv = require "luv"
            local signal = uv.new_signal()
            signal:start("sigusr1", function() signal:close() end)
            function interrupt() uv.kill(uv.os_getpid(), "sigusr1") end
            print "ready" uv.run() print(uv.loop_close())""")
        client = self.connect(url)
        self.assertEqual(client.evaluate("6 * 7")["value"], 42)
        client.evaluate("interrupt()")
        self.assertEqual((program.read_line(), program.process.wait(TIMEOUT_SECONDS)), ("0", 0))

    def test_the_loop_looks_as_it_does_without_the_server(self) -> None:
        code = """
            local uv = require "luv"
            local walk, loop_close = uv.walk, uv.loop_close
            local function count() local total = 0 walk(function() total = total + 1 end) return total end
            print(count(), uv.loop_alive(), pcall(uv.walk))
            local timer = uv.new_timer()
            timer:start(0, 0, function() print "fired" end)
            print(count(), loop_close())
            walk(function(handle) handle:close() end)
            print(loop_close())
            uv.run()
            print(count(), loop_close())"""
        plain = self.start(TYCHO, "-e", code).output.read()
        for flags in (["--inspect=0"], ["--pprof=0"], ["--heap-prof"], ["--heap-prof", "--pprof=0", "--inspect=0"]):
            self.assertEqual(self.start(TYCHO, *flags, "-e", code).output.read(), plain)
        self.assertTrue(plain.endswith("EBUSY\n0\t0\n"), plain)

    def test_the_module_may_be_loaded_again(self) -> None:
        code = """
            require "luv" package.loaded.luv = nil
            local uv, total = require "luv", 0
            uv.walk(function() total = total + 1 end)
            print(total, uv.loop_close())"""
        for flags in (["--heap-prof"], ["--pprof=0"], ["--heap-prof", "--pprof=0"]):
            self.assertEqual(self.start(TYCHO, *flags, "-e", code).output.read(), "0\t0\n")

    def test_the_loop_closes_after_a_stop_outside_it(self) -> None:
        program = self.start(TYCHO, "--inspect=0", "-lluv", "-e", "luv.stop() print(luv.loop_close())")
        self.assertEqual((program.read_line(), program.process.wait(TIMEOUT_SECONDS)), ("0", 0))

    def test_another_module_of_that_name_is_left_alone(self) -> None:
        program = self.start(TYCHO, "--inspect=0", "-e", """
            function package.preload.luv() return setmetatable({}, { __index = function() print "touched" end }) end
            require "luv" print "ran" """)
        self.assertEqual(program.read_line(), "ran")

    def test_the_server_may_start_after_the_loop_has_closed(self) -> None:
        program = self.start(TYCHO, "-e", """
            print(require("luv").loop_close())
            require("tycho.inspector").start { address = 0 }
            repeat until done""")
        self.connect(program.read_url()).evaluate("done = true")
        self.assertEqual((program.read_line(), program.process.wait(TIMEOUT_SECONDS)), ("0", 0))
