"""Breakpoints: where they land, when they pause, and how long they last."""
import re
import unittest

from client import HOST, SANITIZER, TYCHO, Json
from debugging import DebuggerTest

LOOP = """local function tick(n, ...)
    return n -- @tick
end
for n = 1, 5 do tick(n, "extra") end
print "end" -- @end"""


class Places(DebuggerTest):
    def test_a_line_pauses_once_each_time_that_it_begins(self) -> None:
        debugger = self.launch("""local n = 0
        while n < 2 do -- @while
            n = n + 1
        end
        for _ = 1, 2 do -- @for
            math.max(n, -- @call
                n)
        end
        for _ in pairs { 1, 2 } do -- @pairs
            n = n + 1
        end
        for _ = 1, 2 do n = n + 1 end -- @short
        print(select("#", -- @select
            ...))""")
        expected = 3 * ["while"] + ["for", "call", "for", "call", "for"] + 3 * ["pairs"] + 3 * ["short"] + ["select"]
        for mark in set(expected):
            self.set(debugger, mark)
        self.assertEqual(self.walk(debugger, *len(expected) * ["resume"]), expected)
        self.assertEqual(self.finish(debugger), "0\n")

    def test_it_moves_down_to_code_and_into_a_definition(self) -> None:
        debugger = self.launch("""local M = {}
        -- @comment
        function M.run() -- @definition
            M.ran = true -- @body
        end -- @return
        M.run()
        -- @past""")
        found = [[self.mark(place["lineNumber"] + 1) for place in self.set(debugger, mark)["locations"]]
                 for mark in ("comment", "definition", "return", "past")]
        self.assertEqual(found, [["body"], ["body"], ["return"], []])
        self.assertEqual((self.walk(debugger, "resume"), len(debugger.pause["hitBreakpoints"])), (["body"], 2))
        debugger.call("Debugger.removeBreakpoint", breakpointId=debugger.pause["hitBreakpoints"][0])
        self.assertEqual(self.walk(debugger, "resume"), ["return"])
        self.assertEqual(self.finish(debugger), "")

    def test_it_waits_for_its_script_and_follows_each_load(self) -> None:
        debugger = self.launch("for n = 1, 3 do assert(loadfile 'a é.lua')(n) collectgarbage() end")
        self.write("local n = ...\n\nprint(n) -- @print", "a é.lua")
        # As node inspect and js-debug write them.
        ways = [{"urlRegex": r"^(.*[\/\\])?a é\.lua$"}, {"url": (self.folder / "a é.lua").as_uri()},
                {"urlRegex": r"[fF][iI][lL][eE]:\/\/\/.*\/[aA](?: |%20)(?:é|%C3%A9)\.lua($|\?)"}]
        replies = [debugger.call("Debugger.setBreakpointByUrl", lineNumber=1, **way) for way in ways]
        self.assertEqual([reply["locations"] for reply in replies], [[], [], []])
        debugger.events.clear()
        debugger.resume()
        while "Debugger.paused" not in (order := [event["method"] for event in debugger.events]):
            debugger.read_message()
        self.assertEqual(order[-4:], 3 * ["Debugger.breakpointResolved"] + ["Debugger.paused"])
        self.assertEqual(debugger.take_events("Debugger.scriptParsed")[-1]["url"], str(self.folder / "a é.lua"))
        self.assertEqual((debugger.wait(), debugger.pause["hitBreakpoints"]), (3, [r["breakpointId"] for r in replies]))
        self.assertEqual((debugger.go(), debugger.go(), debugger.scope()["n"]), (3, 3, 3))

    def test_it_reaches_a_chunk_that_has_been_loaded_and_collected_before(self) -> None:
        debugger = self.debug_at("""local function run() load("return 1", "=again")() collectgarbage() end
        run()
        run() -- @start""")
        debugger.call("Debugger.setBreakpointByUrl", url="again", lineNumber=0)
        self.assertEqual((debugger.go(), debugger.names()), (1, ["(main chunk)", "run", "(main chunk)"]))

    def test_by_place(self) -> None:
        debugger = self.launch("local f = load('local a = 1\\nreturn a')\nf() -- @call\nf()")
        location = debugger.frame()["location"] | {"lineNumber": 1}
        self.assertEqual(debugger.call("Debugger.setBreakpoint", location=location)["actualLocation"], location)
        self.assertEqual(debugger.error("Debugger.setBreakpoint", location=location)[1],
                         "Breakpoint at specified location already exists.")
        self.assertEqual(self.walk(debugger, "resume"), ["call"])
        script = debugger.take_events("Debugger.scriptParsed")[-1]
        debugger.call("Debugger.setBreakpoint", location={"scriptId": script["scriptId"], "lineNumber": 1})
        self.assertEqual((debugger.go(), debugger.scope()), (2, {"a": 1}))

    def test_bad_requests_say_what_is_wrong(self) -> None:
        debugger = self.launch(LOOP)
        cases: list[tuple[Json, str]] = [({"lineNumber": 1}, "Either url"), ({"url": "a", "lineNumber": -1}, "line"),
                                         ({"urlRegex": "(a", "lineNumber": 1}, "brackets"),
                                         ({"urlRegex": "a(?=b)", "lineNumber": 1}, "not supported"),
                                         ({"urlRegex": "a{9999}", "lineNumber": 1}, "not supported"),
                                         ({"url": "a"}, "Invalid")]
        for parameters, words in cases:
            self.assertIn(words, debugger.error("Debugger.setBreakpointByUrl", **parameters)[1])
        debugger.call("Debugger.removeBreakpoint", breakpointId="none")
        self.assertIn("not enabled", self.connect(self.url).error("Debugger.resume")[1])

    def test_the_program_cannot_tell(self) -> None:
        code = """local function f(t)
            return t.x.y -- @inside
        end
        io.write(("%q"):format(string.dump(f)), select(2, pcall(f, {})), select(2, pcall(f, { z = 1 })))"""
        expected = self.finish(self.launch(code))
        debugger = self.launch(code)
        self.set(debugger, "inside")
        self.assertEqual(self.walk(debugger, "resume", "resume"), ["inside", "inside"])
        self.assertEqual(self.finish(debugger), expected)


class Conditions(DebuggerTest):
    def test_a_condition_is_lua(self) -> None:
        for condition in ("n % 3 == 0 and ... ~= nil\n\n//# sourceURL=debugger://breakpoint",
                          "(()=>{try{return n == 3;}catch(e){console.error(`no: ${e.message||e}`);return false}})()"):
            debugger = self.launch(LOOP)
            self.set(debugger, "tick", condition=condition)
            self.assertEqual((self.walk(debugger, "resume"), debugger.scope()["n"]), (["tick"], 3))
            self.assertEqual(self.finish(debugger), "end\n")

    def test_logpoints_and_failing_conditions_do_not_pause(self) -> None:
        debugger = self.launch(LOOP)
        self.set(debugger, "tick", columnNumber=1, condition="n.x")
        self.set(debugger, "tick", condition='/** DEVTOOLS_LOGPOINT */ console.log("n is", tick(n))\n\n'
                                             "//# sourceURL=debugger://logpoint")
        self.set(debugger, "end")
        debugger.in_frame("_G.tick = math.abs")
        self.assertEqual(self.walk(debugger, "resume"), ["end"])
        logs = debugger.take_events("Runtime.consoleAPICalled")
        self.assertEqual([[item["value"] for item in log["args"]] for log in logs], [["n is", n] for n in range(1, 6)])
        self.assertEqual(logs[0]["stackTrace"]["callFrames"][1]["lineNumber"], self.line("tick") - 1)
        errors = debugger.take_events("Runtime.exceptionThrown")
        self.assertEqual(len(errors), 5)
        self.assertIn("attempt to index", errors[0]["exceptionDetails"]["exception"]["description"])

    def test_a_logpoint_of_js_debug(self) -> None:
        debugger = self.launch(LOOP)
        value = "(() => {\n  try {\n    return n * 2;\n  } catch (e) {\n    return e.stack || String(e);\n  }\n})()"
        self.set(debugger, "tick", condition=f'console.log("%O %O", {value}, {value}), false\n//# sourceURL=log.cdp')
        self.set(debugger, "end")
        debugger.go()
        log = debugger.event("Runtime.consoleAPICalled")
        self.assertEqual([item["value"] for item in log["args"]], ["%O %O", 2, 2])

    def test_leaving_ends_a_condition_that_does_not(self) -> None:
        debugger = self.launch(LOOP)
        self.set(debugger, "tick", condition="print 'testing' while true do end")
        debugger.resume()
        self.assertEqual(self.program.read_line(), "testing")
        debugger.close()
        self.assertEqual(self.program.read_line(), "end")


class Sessions(DebuggerTest):
    def test_leaving_or_disabling_lets_it_run(self) -> None:
        for leaves in (True, False):
            debugger = self.launch(LOOP)
            self.set(debugger, "tick")
            debugger.call("Debugger.setPauseOnExceptions", state="all")
            debugger.go()
            if leaves:
                debugger.close()
            else:
                debugger.send("Debugger.disable")
            self.assertEqual(self.program.output.read(), "end\n")

    def test_breakpoints_can_be_turned_off(self) -> None:
        for method, parameters in (("setBreakpointsActive", {"active": False}), ("setSkipAllPauses", {"skip": True})):
            debugger = self.launch(LOOP + "\nrequire('tycho.inspector').pause()")
            self.set(debugger, "tick")
            debugger.call("Debugger." + method, **parameters)
            self.assertEqual(self.finish(debugger), "end\n")

    def test_clients_share_a_pause(self) -> None:
        first = self.launch(LOOP)
        self.set(first, "tick")
        second = self.attach(self.url)
        self.assertEqual((second.wait(), second.go(), second.pause["hitBreakpoints"]), (1, 2, []))
        self.assertEqual((first.wait(), len(first.pause["hitBreakpoints"])), (2, 1))
        first.call("Debugger.disable")
        self.assertEqual(second.in_frame("n")["value"], 1)
        self.assertEqual(self.finish(second), "end\n")

    def test_the_console_can_hit_a_breakpoint(self) -> None:
        self.write("function f(x)\n  return x * 2 -- @inside\nend\nprint 'ready' while true do end")
        self.program, url = self.serve("\n".join(self.source))
        debugger = self.attach(url)
        self.set(debugger, "inside")
        self.assertEqual(debugger.evaluate("f(1)", silent=True)["value"], 2)
        request = debugger.send("Runtime.evaluate", expression="f(2)")
        self.assertEqual((debugger.wait(), debugger.in_frame("f(x + 1)")["value"]), (2, 6))
        debugger.in_frame("x = 21")
        debugger.resume()
        self.assertEqual(debugger.reply(request)["result"]["result"]["value"], 42)
        debugger.send("Runtime.evaluate", expression="f(3) print 'went on' while true do end")
        debugger.wait()
        debugger.close()
        self.assertEqual(self.connect(url).evaluate("f(4)")["value"], 8)

    def test_pause_needs_a_client(self) -> None:
        code = "local pause = require('tycho.inspector').pause\npause() -- @pause\nprint 'end' -- @end"
        debugger = self.launch(code)
        self.assertEqual(self.walk(debugger, "resume", "stepOver"), ["pause", "end"])
        for flags in ("-W", "--inspect=0", "--pprof=0"):
            self.assertEqual(self.start(TYCHO, flags, "app.lua").read_line(), "end")

    def test_a_breakpoint_is_taken_while_the_program_is_blocked(self) -> None:
        self.write("print 'ready'\nio.read()\nprint 'end' -- @end")
        self.program, url = self.serve("\n".join(self.source))
        debugger = self.attach(url)
        self.set(debugger, "end")
        self.program.type("")
        self.assertEqual(debugger.wait(), 3)

    def test_only_the_paused_state_stops(self) -> None:
        self.write("function f()\n  return 1 -- @inside\nend")
        host = self.start(HOST)
        debugger = self.attach(host.read_url())
        self.set(debugger, "inside")
        host.type("dofile 'app.lua' open_state('other', 'dofile [[app.lua]] while f() do end') f()")
        other = self.connect(host.read_url())
        self.assertEqual((debugger.wait(), other.evaluate("6 * 7")["value"]), (2, 42))

    @unittest.skipIf("thread" in SANITIZER, "it allows no thread in a forked child")
    def test_a_forked_child_passes_its_parents_breakpoints(self) -> None:
        self.write("function f(who)\n  print(who) -- @inside\nend")
        host = self.start(HOST)
        debugger = self.attach(host.read_url())
        self.set(debugger, "inside")
        host.type("dofile 'app.lua' fork_worker 'f [[child]]' f 'parent'")
        self.assertEqual((debugger.wait(), host.read_line()), (2, "child"))

    def test_inspect_wait_keeps_the_breakpoints_that_were_set_meanwhile(self) -> None:
        self.write("print 'first' -- @first")
        debugger = self.attach(self.start(TYCHO, "--inspect-wait=0", "app.lua").read_url())
        self.assertEqual(self.set(debugger, "first")["locations"], [])
        debugger.call("Runtime.runIfWaitingForDebugger")
        self.assertEqual((debugger.wait(), debugger.pause["reason"]), (1, "other"))

    def test_time_spent_paused_is_charged_to_no_function(self) -> None:
        debugger = self.launch("""local _
        local function held()
            return 1 -- @inside
        end
        held()
        print "end" -- @end""")
        self.set(debugger, "inside")
        self.set(debugger, "end")
        debugger.go()
        debugger.call("Profiler.enable")
        debugger.call("Profiler.start")
        debugger.in_frame("local stop = os.clock() + 0.1 repeat until os.clock() > stop")
        nodes = debugger.call("Profiler.stop")["profile"]["nodes"]
        self.assertEqual([node for node in nodes if re.match(r"held|\(main", node["callFrame"]["functionName"])], [])
        self.assertIn("(idle)", [node["callFrame"]["functionName"] for node in nodes])
