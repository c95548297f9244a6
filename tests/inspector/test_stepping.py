"""Where each kind of step arrives, and pauses on errors."""
from debugging import DebuggerTest

OVER, INTO, OUT = "stepOver", "stepInto", "stepOut"


class Steps(DebuggerTest):
    def test_the_first_pause_is_on_the_first_line(self) -> None:
        debugger = self.launch("-- a comment\nlocal function f() -- @first\n  return 1\nend\nprint(f()) -- @second")
        self.assertEqual((self.mark(debugger.line()), debugger.pause["reason"]), ("first", "Break on start"))
        self.assertEqual(self.walk(debugger, OVER), ["second"])
        self.assertEqual(self.finish(debugger), "1\n")

    def test_recursion_is_stepped_over_and_out_of(self) -> None:
        debugger = self.debug_at("""local function sum(n)
            if n == 0 then return 0 end -- @test
            local rest = sum(n - 1) -- @call
            return rest + n -- @return
        end
        local total = sum(5) -- @start
        print(total) -- @end""")
        self.assertEqual(self.walk(debugger, INTO, OVER, INTO, OVER, OVER), ["test", "call", "test", "call", "return"])
        self.assertEqual(debugger.scope(), {"n": 4, "rest": 6})
        self.assertEqual((self.walk(debugger, OUT), debugger.scope()["n"]), (["return"], 5))
        self.assertEqual(self.walk(debugger, OVER), ["end"])

    def test_tail_calls(self) -> None:
        debugger = self.debug_at("""local function last(...)
            return ... -- @last
        end
        local function middle(x)
            return last(x) -- @middle
        end
        local a = middle(1) -- @start
        local b = middle(2) -- @second
        local c = middle(3) -- @third
        print(a, b, c) -- @end""")
        self.assertEqual(self.walk(debugger, INTO, OVER, INTO, INTO, OUT, INTO, OUT),
                         ["middle", "second", "middle", "last", "third", "middle", "end"])

    def test_metamethods(self) -> None:
        debugger = self.debug_at("""local t = setmetatable({}, {__index = function()
            return 1 -- @index
        end, __lt = function()
            return false -- @less
        end, __close = function()
        end}) -- @close
        local a = t.x -- @start
        local b = t.y -- @second
        if t < t then -- @compare
            a = 0
        else
            a = 2 -- @else
        end
        do local _ <close> = t end -- @block
        print(a, b) -- @end""")
        self.assertEqual(self.walk(debugger, OVER, INTO, OUT, OVER, OVER, OVER),
                         ["second", "index", "compare", "else", "block", "end"])

    def test_errors_end_frames_and_steps_go_on(self) -> None:
        debugger = self.debug_at("""local function fail()
            error "no" -- @fail
        end
        local function outer()
            fail() -- @outer
            print "never"
        end
        pcall(outer) -- @start
        pcall(outer) -- @second
        xpcall(outer, function(message)
            return message
        end)
        pcall(outer) -- @third
        print "end" -- @end""")
        self.assertEqual(self.walk(debugger, OVER, INTO, OVER, INTO, OVER),
                         ["second", "outer", "line 10", "outer", "third"])
        self.assertEqual(self.walk(debugger, INTO, INTO, OUT), ["outer", "fail", "end"])

    def test_callbacks_of_c_functions(self) -> None:
        debugger = self.debug_at("""local function shout(letter)
            return letter:upper() -- @callback
        end
        local a = ("abc"):gsub(".", shout) -- @start
        local b = ("abc"):gsub(".", shout) -- @second
        print(a, b) -- @end""")
        self.assertEqual(self.walk(debugger, OVER, INTO, OVER), ["second", "callback", "callback"])
        self.assertEqual((debugger.scope(), debugger.names()),
                         ({"letter": "b"}, ["shout", "string.gsub", "(main chunk)"]))
        self.assertEqual(self.walk(debugger, OUT), ["end"])

    WORKERS = """local function work(name)
            local first = name -- @first
            coroutine.yield() -- @yield
            first = first .. "!" -- @after
        end -- @return
        local a, b = coroutine.wrap(work), coroutine.wrap(work)
        a "a" -- @start
        b "b" -- @other
        b()
        a()
        print "end" -- @end"""

    def test_stepping_over_a_yield_waits_for_that_coroutine(self) -> None:
        debugger = self.debug_at(self.WORKERS)
        self.assertEqual(self.walk(debugger, INTO, OVER, OVER), ["first", "yield", "after"])
        self.assertEqual(debugger.scope()["name"], "a")
        self.assertEqual(self.walk(debugger, OVER, OVER), ["return", "end"])

    def test_stepping_into_a_yield_and_out_of_a_coroutine(self) -> None:
        self.assertEqual(self.walk(self.debug_at(self.WORKERS), INTO, INTO, INTO), ["first", "yield", "other"])
        self.assertEqual(self.walk(self.debug_at(self.WORKERS), INTO, OUT), ["first", "end"])
        self.assertEqual(self.walk(self.debug_at(self.WORKERS), OVER), ["other"])

    def test_the_programs_hook_sees_what_it_would_have(self) -> None:
        code = """local seen = {}
        local function f(x)
            return x -- @inside
        end
        debug.sethook(function(event, line) seen[#seen + 1] = line or event end, "crl")
        f(1) -- @start
        f(2) -- @second
        debug.sethook() -- @end
        print(table.concat(seen, " "))"""
        expected = self.finish(self.launch(code))
        debugger = self.debug_at(code)
        self.assertEqual(self.walk(debugger, OVER, INTO), ["second", "inside"])
        self.assertEqual((debugger.in_frame("x + 1")["value"], self.walk(debugger, OUT)), (3, ["end"]))
        self.assertEqual(self.finish(debugger), expected)

    def test_ignored_and_stripped_code_is_passed_through(self) -> None:
        debugger = self.debug_at("""local each = load("local f = ...\\nf()\\nf()", "=vendor/each")
        local bare = load(string.dump(each, true))
        local function visit()
        end -- @visit
        each(visit) -- @start
        bare(visit) -- @second
        print "end" -- @end""")
        debugger.call("Debugger.setBlackboxPatterns", patterns=["/node_modules/", "^vendor\\/"])
        self.assertEqual(self.walk(debugger, INTO, OUT, INTO, INTO, INTO), ["visit", "second", "visit", "visit", "end"])

    def test_a_busy_program_pauses_on_request(self) -> None:
        debugger = self.launch("local n = 0\nwhile true do n = n + 1 end")
        self.assertEqual(debugger.go(OVER), 2)
        debugger.resume()
        self.assertEqual(debugger.error("Debugger.stepOver")[1], "Can only perform operation while paused.")
        debugger.call("Debugger.pause")
        self.assertEqual(debugger.wait(), 2)


class Errors(DebuggerTest):
    CODE = """local function fail(value)
            error(value) -- @error
        end
        pcall(fail, "first")
        xpcall(function() local t; return t.x end, print) -- @index
        coroutine.resume(coroutine.create(fail), "resumed")
        pcall(coroutine.wrap(function() coroutine.wrap(fail) "wrapped" end))
        coroutine.wrap(fail) { code = 7 }"""

    def find_pauses(self, state: str, count: int) -> list[tuple[str, object, bool]]:
        debugger = self.launch(self.CODE)
        debugger.call("Debugger.setPauseOnExceptions", state=state)
        pauses = []
        for _ in range(count):
            mark = self.mark(debugger.go())
            self.assertEqual(debugger.pause["reason"], "exception")
            data = debugger.pause["data"]
            pauses.append((mark, data.get("value", data.get("description")).split(": ")[-1], data["uncaught"]))
        self.finish(debugger)
        self.assertEqual(self.program.process.wait(), 1)
        return pauses

    def test_each_error_pauses_once_at_the_line_that_raised(self) -> None:
        caught = [("error", "first", False), ("index", "attempt to index a nil value (local 't')", False),
                  ("error", "resumed", False), ("error", "wrapped", False)]
        uncaught = [("error", "{code = 7}", True)]
        self.assertEqual(self.find_pauses("all", 5), caught + uncaught)
        self.assertEqual(self.find_pauses("caught", 4), caught)
        self.assertEqual(self.find_pauses("uncaught", 1), uncaught)

    def test_a_step_from_an_error_arrives_after_its_pcall(self) -> None:
        debugger = self.launch(self.CODE)
        self.assertIn("Unknown", debugger.error("Debugger.setPauseOnExceptions", state="some")[1])
        debugger.call("Debugger.setPauseOnExceptions", state="all")
        self.assertEqual((self.walk(debugger, "resume"), debugger.scope()), (["error"], {"value": "first"}))
        self.assertIn("nil value", debugger.in_frame("nothing.x")["description"])
        self.assertEqual(self.walk(debugger, OVER), ["index"])

    def test_a_step_outlasts_a_memory_error_which_does_not_pause(self) -> None:
        debugger = self.debug_at("""local function fail() error("not enough memory", 0) end
        local function run()
            fail() -- @start
            print "never"
        end
        pcall(run)
        print "after" -- @after
        pcall(coroutine.wrap(run)) -- @wrap
        print "end" -- @end""")
        debugger.call("Debugger.setPauseOnExceptions", state="all")
        self.assertEqual(self.walk(debugger, OVER, OVER, "stepInto", OVER), ["after", "wrap", "start", "end"])

    def test_a_stack_overflow_can_be_looked_at(self) -> None:
        debugger = self.launch("local function f(n) return 1 + f(n + 1) end\nprint((pcall(f, 1)))")
        debugger.call("Debugger.setPauseOnExceptions", state="all")
        debugger.go()
        self.assertIn("stack overflow", debugger.pause["data"]["value"])
        self.assertEqual((len(debugger.names()), debugger.scope()["n"] - debugger.in_frame("n", 1)["value"]), (200, 1))
        self.assertEqual(self.finish(debugger), "false\n")
