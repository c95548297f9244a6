"""The console and the Sources panel."""
import time
from typing import Any

from client import BUSY, Client, Json, ServerTest

TERMINATED = (-32000, "Execution was terminated")


def properties(client: Client, value: Json) -> dict[str, Any]:
    reply = client.call("Runtime.getProperties", objectId=value["objectId"], ownProperties=True)
    return {entry["name"]: entry["value"] for entry in reply["result"] + reply["internalProperties"]}


class Console(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.program, self.url = self.serve(BUSY)
        self.client = self.connect(self.url)

    def test_values_keep_their_lua_form(self) -> None:
        for code, expected in {
            "6 * 7": {"type": "number", "value": 42, "description": "42"},
            "2^53": {"type": "number", "value": 2.0**53, "description": "9.007199254741e+15"},
            "1.0": {"type": "number", "value": 1, "description": "1.0"},
            "math.mininteger": {"type": "number", "value": -2**63, "description": str(-2**63)},
            "-math.huge": {"type": "number", "unserializableValue": "-Infinity", "description": "-inf"},
            "nil": {"type": "object", "subtype": "null", "value": None, "description": "nil"},
            "1 < 2": {"type": "boolean", "value": True},
            r"'é\0\xff\"'": {"type": "string", "value": 'é\0\ufffd"'},
            "x = 5": {"type": "undefined"},
            "local y = x + 1 return y": {"type": "number", "value": 6, "description": "6"},
        }.items():
            self.assertEqual(self.client.evaluate(code), expected)
        self.assertEqual(self.client.evaluate("1, nil, 'c'")["description"], '(3 results) {1, [3] = "c"}')

    def test_tables_expand_without_running_metamethods(self) -> None:
        value = self.client.evaluate("""
            local function trap() trapped = true end
            local Player = { __index = trap, __pairs = trap, __tostring = trap, __len = trap, __name = "Player" }
            local count = 7
            return setmetatable({ 10, ["1"] = "text", [true] = { x = 1 }, f = function() return count end }, Player)""")
        found = properties(self.client, value)
        self.assertEqual(value["className"], "Player")
        self.assertEqual(set(found), {"1", '["1"]', "[true]", "f", "[[Metatable]]"})
        self.assertEqual(found["[true]"]["description"], "{x = 1}")
        self.assertEqual(properties(self.client, found["f"])["count"]["value"], 7)
        self.assertEqual(self.client.evaluate("trapped")["description"], "nil")

    def test_a_large_table_says_what_it_leaves_out(self) -> None:
        value = self.client.evaluate("local t = {} for i = 1, 6000 do t[i] = i end return t")
        self.assertEqual(properties(self.client, value)["[[Entries not shown]]"]["value"], 1000)

    def test_return_by_value(self) -> None:
        value = self.client.evaluate("{ list = { 1, 2.5, 'x' }, [7] = false }", returnByValue=True)["value"]
        self.assertEqual(value, {"list": [1, 2.5, "x"], "7": False})
        self.assertEqual(self.client.error("Runtime.evaluate", expression="_G", returnByValue=True)[0], -32000)

    def test_errors_are_reported_and_the_program_runs_on(self) -> None:
        for code, words in {"nothing.here": "console:1: attempt to index a nil value (global 'nothing')",
                            "x = = 1": "unexpected symbol", "coroutine.yield()": "yield", "\x1bLua": "binary chunk",
                            "error { code = 7 }": "{code = 7}",
                            "local function f() return 1 + f() end f()": "stack overflow"}.items():
            details = self.client.call("Runtime.evaluate", expression=code)["exceptionDetails"]
            self.assertIn(words, details["exception"]["description"])

    def test_half_typed_input_is_never_run(self) -> None:
        preview = self.client.call("Runtime.evaluate", expression="x = 1", throwOnSideEffect=True)
        self.assertIn("exceptionDetails", preview)
        self.assertEqual(self.client.call("Runtime.compileScript", expression="x = 2"), {})
        self.assertEqual(self.client.error("Runtime.evaluate", expression="x = 3\0 + 1")[0], -32602)
        self.assertEqual(self.client.evaluate("x")["description"], "nil")
        for code, is_open in {"for i = 1, 2 do": True, "{ 1,": True, "1 +": True, "x = = 1": False}.items():
            exception = self.client.call("Runtime.compileScript", expression=code)["exceptionDetails"]["exception"]
            self.assertEqual(exception["description"] == "SyntaxError: Unexpected end of input", is_open, code)

    def test_print_reaches_both_the_console_and_stdout(self) -> None:
        self.client.call("Runtime.enable")
        self.client.evaluate("print('100%', nil) print()")
        events = self.client.take_events("Runtime.consoleAPICalled")
        lines = [[part["value"] for part in event["args"]] for event in events]
        self.assertEqual(lines, [["ready"], ["%s", "100%\tnil"], [""]])
        self.assertEqual(self.program.read_line(), "100%\tnil")

    def test_objects_live_until_released_or_the_client_leaves(self) -> None:
        other = self.connect(self.url)
        other.evaluate("weak = setmetatable({}, { __mode = 'v' })")
        held = [self.client.evaluate(f"local t = {{}} weak[{key}] = t return t", objectGroup=group)
                for key, group in ((1, "a"), (2, "b"), (3, "c"))]

        def count() -> int:
            code = "collectgarbage() local n = 0 for _ in pairs(weak) do n = n + 1 end return n"
            return int(other.evaluate(code)["value"])
        self.assertEqual(count(), 3)
        self.client.call("Runtime.releaseObject", objectId=held[0]["objectId"])
        self.client.call("Runtime.releaseObjectGroup", objectGroup="b")
        self.assertEqual(count(), 1)
        for stale in (held[0]["objectId"], "-3", "", "9" * 30):
            self.assertEqual(self.client.error("Runtime.getProperties", objectId=stale)[0], -32000)
        self.client.close()
        self.eventually(lambda: count() == 0)

    def test_an_endless_input_ends_when_its_client_leaves(self) -> None:
        self.client.send("Runtime.evaluate", expression="print 'in' n = 0 while true do n = n + 1 pcall(next) end")
        self.assertEqual(self.program.read_line(), "in")
        self.client.close()
        other = self.connect(self.url)

        def has_ended() -> bool:
            before = other.evaluate("n")
            time.sleep(0.05)
            return other.evaluate("n") == before
        self.eventually(has_ended)

    def test_a_timeout_ends_an_input_however_it_resists(self) -> None:
        self.client.evaluate("function loop() while true do end end")
        for code in ("loop()", "return pcall(loop)", "while true do pcall(loop) end", "coroutine.wrap(loop)()",
                     "coroutine.wrap(function() while true do coroutine.resume(coroutine.create(loop)) end end)()",
                     "local _ <close> = setmetatable({}, { __close = loop }) loop()", "table.sort({ 1, 2 }, loop)",
                     "debug.sethook(function() end, 'c') loop()", "while true do debug.sethook() end"):
            self.assertEqual(self.client.error("Runtime.evaluate", expression=code, timeout=20), TERMINATED, code)
        for timeout in (60000, 1e300, -1):
            self.assertEqual(self.client.evaluate("for _ = 1, 1e6 do end return 1", timeout=timeout)["value"], 1)

    def test_a_timeout_leaves_a_debug_hook_alone(self) -> None:
        self.client.evaluate("""
            hooked = coroutine.create(function() local stop = os.clock() + 0.2 repeat until os.clock() > stop end)
            debug.sethook(hooked, type, "c")""")
        code = "coroutine.resume(hooked) while true do end"
        self.assertEqual(self.client.error("Runtime.evaluate", expression=code, timeout=20), TERMINATED)
        self.assertTrue(self.client.evaluate("debug.gethook(hooked) == type")["value"])

    def test_a_timeout_ends_no_other_clients_input(self) -> None:
        outer = self.client.send("Runtime.evaluate", expression="print 'in' while true do end", timeout=500)
        self.assertEqual(self.program.read_line(), "in")
        inner = self.connect(self.url).evaluate("local stop = os.clock() + 0.6 repeat until os.clock() > stop return 1")
        self.assertEqual((inner["value"], self.client.reply(outer)["error"]["message"]), (1, TERMINATED[1]))

    def test_any_client_can_terminate_an_input_but_not_the_program(self) -> None:
        for asker in (self.client, self.connect(self.url)):
            request = self.client.send("Runtime.evaluate", expression="print 'in' while true do end")
            self.assertEqual(self.program.read_line(), "in")
            self.assertEqual(asker.call("Runtime.terminateExecution"), {})
            self.assertEqual(self.client.reply(request)["error"]["message"], TERMINATED[1])
        self.client.call("Runtime.terminateExecution")
        self.assertEqual(self.client.evaluate("1")["value"], 1)

    def test_a_wrong_parameter_is_named_and_nothing_runs(self) -> None:
        for name, value, kind in (("timeout", "1", "double"), ("throwOnSideEffect", 1, "bool"),
                                  ("returnByValue", None, "bool"), ("objectGroup", 1, "string")):
            reply = self.client.reply(self.client.send("Runtime.evaluate", expression="x = 1", **{name: value}))
            self.assertEqual(reply["error"], {
                "code": -32602, "message": "Invalid parameters",
                "data": f"Failed to deserialize params.{name} - BINDINGS: {kind} value expected"})
        self.assertEqual(self.client.evaluate("x")["description"], "nil")

    def test_the_console_can_end_the_program(self) -> None:
        self.client.send("Runtime.evaluate", expression="os.exit(0, true)")
        self.assertEqual(self.client.read_close_code(), 1001)
        self.assertEqual(self.program.process.wait(), 0)


class Sources(ServerTest):
    def test_every_chunk_is_announced_with_its_text(self) -> None:
        code = "named = load('--\\r\\n--\\rreturn 1\\n', '=named') bare = load('return 2')\n" + BUSY
        client = self.connect(self.serve(code)[1])
        (self.folder / "app.lua").write_text("-- edited since")
        scripts: dict[str, Json] = {}

        def hears_of(url: str) -> bool:
            client.call("HeapProfiler.enable")
            scripts.update({event["url"]: event for event in client.take_events("Debugger.scriptParsed")})
            return url in scripts
        client.call("Debugger.enable")
        self.eventually(lambda: hears_of('[string "return 2"]'))
        client.evaluate("later = load('return 3')")
        self.eventually(lambda: hears_of('[string "return 3"]'))
        for url, text in {str(self.folder / "app.lua"): code, "named": "--\r\n--\rreturn 1\n",
                          '[string "return 2"]': "return 2", '[string "return 3"]': "return 3"}.items():
            source = client.call("Debugger.getScriptSource", scriptId=scripts[url]["scriptId"])["scriptSource"]
            self.assertEqual((source, scripts[url]["endLine"]), (text, len((text + ".").splitlines()) - 1))

        scripts.clear()
        client.call("Debugger.disable")
        client.call("Debugger.enable")
        self.assertTrue(hears_of("named"))
        self.assertEqual(client.error("Debugger.getScriptSource", scriptId="999"), (-32000, "No script for id: 999"))
        self.assertEqual(client.error("Debugger.restartFrame"), (-32601, "'Debugger.restartFrame' wasn't found"))
