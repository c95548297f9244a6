"""Programs on Debian's luv, whose loop the server wakes without their noticing."""
from client import TIMEOUT_SECONDS, TYCHO, ServerTest


class Luv(ServerTest):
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
        plain, served = (self.start(TYCHO, flag, "-e", code).output.read() for flag in ("-E", "--inspect=0"))
        self.assertEqual(served, plain)
        self.assertTrue(plain.endswith("EBUSY\n0\t0\n"), plain)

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
