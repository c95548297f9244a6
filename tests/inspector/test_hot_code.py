"""The debugger in loops and inlined functions that were compiled to machine code before it came."""
from debugging import Debugger, DebuggerTest

LOOP = """local scale, calls = 1, 0
local function leaf(x)
    local y = x * scale -- @leaf
    calls = calls + 1
    return y -- @leaf returns
end
local function middle(x)
    local z = leaf(x) + 1 -- @middle
    return z
end
local function run()
    local total, rounds, going = 0, 0, true
    while going do -- @test
        total = total + middle(2) -- @loop
        rounds = rounds + 1 -- @count
        if rounds == 1e5 then print "ready" io.stdout:flush() end
    end
    print(total - 3 * rounds, calls - rounds)
end
run()"""


class HotCode(DebuggerTest):
    def attach_to_loop(self) -> Debugger:
        self.write(LOOP)
        self.program, url = self.serve(LOOP)
        return self.attach(url)

    def stop_once(self, debugger: Debugger, mark: str, **parameters: str) -> None:
        breakpoint = self.set(debugger, mark, **parameters)["breakpointId"]
        self.assertEqual(self.mark(debugger.wait()), mark)
        debugger.call("Debugger.removeBreakpoint", breakpointId=breakpoint)

    def end_loop(self, debugger: Debugger) -> str:
        debugger.in_frame("going = false", debugger.names().index("run"))
        return self.finish(debugger)

    def test_a_breakpoint_in_an_inlined_function_has_its_callers(self) -> None:
        debugger = self.attach_to_loop()
        self.stop_once(debugger, "leaf")
        self.assertEqual((debugger.names()[:3], debugger.scope()), (["leaf", "middle", "run"], {"x": 2}))
        caller = debugger.scope(depth=2)
        self.assertEqual(caller["total"], 3 * caller["rounds"])
        self.assertEqual(self.walk(debugger, "stepOut", "stepOut", "stepOver"), ["middle", "loop", "count"])
        self.assertEqual(self.end_loop(debugger), "0\t0\n")

    def test_edits_reach_code_that_was_compiled_with_its_breakpoint(self) -> None:
        debugger = self.attach_to_loop()
        self.set(debugger, "leaf returns", condition="calls % 20000 == 0")
        debugger.wait()
        debugger.go()
        debugger.in_frame("y = 2.5")
        debugger.in_frame("total = total + 10", 2)
        debugger.go()
        self.assertEqual(self.end_loop(debugger), "10.5\t0\n")

    def test_pauses_see_exact_values_and_change_nothing(self) -> None:
        debugger = self.attach_to_loop()
        for _ in range(10):
            debugger.call("Debugger.pause")
            debugger.wait()
            variables = debugger.scope(depth=debugger.names().index("run"))
            self.assertIn(variables["total"] - 3 * variables["rounds"], (0, 3))
            debugger.resume()
        self.stop_once(debugger, "count")
        self.assertEqual(self.end_loop(debugger), "0\t0\n")

    def test_steps_wait_for_calls_that_become_hot_meanwhile(self) -> None:
        debugger = self.debug_at("""local function fib(n)
            if n < 2 then return n end
            local first = fib(n - 1) -- @start
            return first + fib(n - 2) -- @second
        end
        print(fib(20)) -- @call""")
        self.assertEqual((self.walk(debugger, "stepOver"), debugger.scope()), (["second"], {"n": 20, "first": 4181}))
        self.assertEqual(self.walk(debugger, "stepOut"), ["call"])
        self.assertEqual(self.finish(debugger), "6765\n")

    def test_an_error_in_an_inlined_function_pauses_on_its_line(self) -> None:
        debugger = self.attach_to_loop()
        debugger.call("Debugger.setPauseOnExceptions", state="uncaught")
        self.stop_once(debugger, "count")
        debugger.in_frame("debug.setupvalue(select(2, debug.getupvalue(middle, 1)), 1, {})")
        self.assertEqual((self.mark(debugger.go()), debugger.pause["reason"]), ("leaf", "exception"))
