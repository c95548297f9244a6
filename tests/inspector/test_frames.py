"""The stack of a pause: its scopes, and evaluating and editing in its frames."""
from client import Json
from debugging import Debugger, DebuggerTest

CODE = """local shared, calls = 10, 0
local spy = setmetatable({}, { __index = function() calls = calls + 1 end, __len = function() calls = calls + 1 end })
local function inner(x, ...)
    local player = setmetatable({ items = { "sword", [2.5] = "half" } }, { __index = { kind = "hero" } })
    local x, _ = x + shared, spy
    for i = 1, 1 do
        print(("%q %q %q %q"):format(x, shared, ..., player.items[1]), calls) -- @start
    end
end
local function outer()
    local mine = "outer"
    coroutine.wrap(function() pcall(inner, 1, "a", nil) end)()
    print(mine)
end
outer()"""


class Frames(DebuggerTest):
    def edit(self, debugger: Debugger, name: str, text: str, scope: int = 0, depth: int = 0) -> None:
        debugger.call("Debugger.setVariableValue", callFrameId=debugger.frame(depth)["callFrameId"], scopeNumber=scope,
                      variableName=name, newValue=self.as_argument(debugger, text))

    def as_argument(self, debugger: Debugger, text: str) -> Json:
        """As the front end sends a new value, whose numbers have been through a double."""
        value = debugger.evaluate(text, silent=True)
        for key in ("objectId", "unserializableValue"):
            if key in value:
                return {key: value[key]}
        return {"value": float(value["value"]) if value["type"] == "number" else value["value"]}

    def test_the_stack_has_c_functions_and_resumers(self) -> None:
        debugger = self.debug_at(CODE)
        self.assertEqual(debugger.names()[:3] + debugger.names()[4:],
                         ["inner", "pcall", "wrap() callback", "outer", "(main chunk)"])
        urls = {script["scriptId"]: script["url"] for script in debugger.take_events("Debugger.scriptParsed")}
        self.assertEqual([urls[debugger.frame(depth)["location"]["scriptId"]] for depth in (0, 1, 3)],
                         [str(self.folder / "app.lua"), "[C]", "[C]"])
        self.assertEqual((debugger.scope(depth=4), debugger.line(4)), ({"mine": "outer"}, 12))
        self.assertEqual(debugger.in_frame("type(print)", 1)["value"], "function")

    def test_scopes(self) -> None:
        debugger = self.debug_at(CODE)
        self.assertEqual(debugger.scope(), {"x (hidden local 1)": 1, "player": "{items = table}", "x": 11, "_": "{}",
                                            "i": 1, "...[1]": "a", "...[2]": None})
        self.assertEqual(debugger.scope("closure"), {"shared": 10, "spy": "{}", "calls": 0})
        self.assertEqual(debugger.scope("global")["_VERSION"], "Lua 5.4")

    def test_evaluation_reads_and_writes_the_chosen_frame(self) -> None:
        debugger = self.debug_at(CODE)
        self.assertEqual(debugger.in_frame("x + shared + select('#', ...)\n//# sourceURL=repl\n")["value"], 23)
        self.assertEqual((debugger.in_frame("mine")["value"], debugger.in_frame("mine", 4)["value"]), (None, "outer"))
        debugger.in_frame("x, shared, made = 1.5, 2, function() return x, _VERSION end")
        debugger.in_frame("mine = 'changed'", 4)
        old = debugger.frame()
        self.assertEqual(debugger.go("stepOut"), 12)
        self.assertEqual(debugger.evaluate("select(2, made())")["value"], "Lua 5.4")
        self.assertEqual(debugger.error("Debugger.evaluateOnCallFrame", callFrameId=old["callFrameId"], expression="1"),
                         (-32000, "Invalid call frame id"))
        self.assertIn("Could not find",
                      debugger.error("Runtime.getProperties", objectId=old["scopeChain"][0]["object"]["objectId"])[1])
        self.assertEqual(self.finish(debugger), '0x1.8p+0 2 "a" "sword"\t0\nchanged\n')

    def test_a_sandbox_keeps_its_own_globals(self) -> None:
        debugger = self.debug_at("local print = print\nlocal _ENV = { only = 1 }\nprint(only) -- @start")
        self.assertEqual((debugger.scope("global"), debugger.in_frame("os")["value"]), ({"only": 1}, None))
        self.edit(debugger, "only", "2", scope=1)
        self.assertEqual(self.finish(debugger), "2\n")

    def test_edited_values_stay_exact(self) -> None:
        debugger = self.debug_at(CODE)
        for text in ("1.0", "7", "0.1", "-0.0", "math.maxinteger", "(1 << 53) + 1", "2^63", "1/0", "nil", "false",
                     "'a\\0\\xff'", "'é'", "'plain'", "print"):
            self.edit(debugger, "x", text)
            same = f"rawequal(x, {text}) and tostring(x) == tostring({text})"
            self.assertTrue(debugger.in_frame(same)["value"], text)

    def test_each_kind_of_variable_and_field_can_be_edited(self) -> None:
        debugger = self.debug_at(CODE)
        self.edit(debugger, "x", "5")
        self.edit(debugger, "x (hidden local 1)", "6")
        self.edit(debugger, "...[1]", "true")
        self.edit(debugger, "shared", "'up'", scope=1)
        self.edit(debugger, "mine", "'resumer'", depth=4)
        items = debugger.in_frame("player.items")
        for name in debugger.properties(items):
            debugger.call("Runtime.callFunctionOn", objectId=items["objectId"],
                          functionDeclaration="function(a, b) { this[a] = b; }",
                          arguments=[{"value": name}, self.as_argument(debugger, "'axe'")])
        self.assertEqual(debugger.in_frame("player.items")["description"], '{"axe", [2.5] = "axe"}')
        as_js_debug = "function(a) { return this[a] = 4 / 2; \n//# sourceURL=eval-0a1b2c3d.cdp\n }"
        debugger.call("Runtime.callFunctionOn", objectId=items["objectId"], functionDeclaration=as_js_debug,
                      arguments=[{"value": "[2.5]"}])
        self.assertEqual(debugger.in_frame("player.items[2.5]")["description"], "2.0")
        self.assertIn("Lua", debugger.error("Runtime.callFunctionOn", objectId=items["objectId"],
                                            functionDeclaration="function() {}")[1])
        self.assertIn("Could not find", debugger.error(
            "Debugger.setVariableValue", callFrameId=debugger.frame()["callFrameId"], scopeNumber=0,
            variableName="(for state)", newValue={"value": 1})[1])
        self.assertEqual(self.finish(debugger), '5 "up" true "axe"\t0\nresumer\n')

    def test_hovers_and_completion_run_no_code(self) -> None:
        debugger = self.debug_at(CODE)
        ways: list[Json] = [{"objectGroup": "popover"}, {"objectGroup": "completion", "throwOnSideEffect": True}]
        for way in ways:
            for path, value in [("player.items[i]", "sword"), ("#player.items", 1), ("player['kind']", "hero"),
                                ("player.none", None), ("math.maxinteger", 2**63 - 1),
                                ("globalThis._VERSION", "Lua 5.4")]:
                self.assertEqual(debugger.in_frame(path, **way)["value"], value)
            for code in ("spy.x", "#spy", "print(1)", "x + 1", "end", "Number.prototype", "x.y", "player[", ""):
                self.assertEqual(debugger.in_frame(code, **way)["className"], "EvalError", code)
        self.assertIn("floor", debugger.properties(debugger.evaluate("math", **ways[1])))
        self.assertEqual(self.finish(debugger), '11 10 "a" "sword"\t0\nouter\n')

    def test_what_a_pause_showed_is_not_kept_alive(self) -> None:
        debugger = self.debug_at("""local weak = setmetatable({}, { __mode = "k" })
        local object = {}
        weak[object] = true
        object = nil -- @start
        collectgarbage()
        print(next(weak))""")
        self.assertIn("object", debugger.scope())
        self.assertEqual(self.finish(debugger), "nil\n")

    def test_a_pause_leaves_the_collector_as_the_program_or_the_console_set_it(self) -> None:
        debugger = self.debug_at("""print(collectgarbage "isrunning") -- @start
        print(collectgarbage "isrunning")
        print(collectgarbage "isrunning")""")
        self.assertTrue(debugger.in_frame("collectgarbage 'isrunning'")["value"])
        debugger.go("stepOver")
        debugger.in_frame("collectgarbage 'stop'")
        debugger.go("stepOver")
        self.assertEqual(self.finish(debugger), "true\nfalse\nfalse\n")

    def test_the_console_can_close_the_state(self) -> None:
        debugger = self.debug_at(CODE)
        debugger.send("Runtime.evaluate", expression="os.exit(true, true)")
        self.assertEqual(self.program.process.wait(), 0)

    def test_probes_for_node_get_a_protocol_error(self) -> None:
        debugger = self.launch(CODE)
        suffix = "\n//# sourceURL=eval-0a1b2c3d.cdp\n"
        for code in ("typeof process === 'undefined' || process.pid", "require('module').builtinModules"):
            self.assertEqual(debugger.error("Runtime.evaluate", expression=code + suffix)[0], -32000)
        self.assertEqual(debugger.evaluate("1+1" + suffix)["value"], 2)
