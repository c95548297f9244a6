"""Debugging a file that luac5.4 has compiled in its place."""
import shutil
import subprocess
import unittest

from debugging import DebuggerTest


@unittest.skipUnless(shutil.which("luac5.4"), "needs luac5.4")
class CompiledFile(DebuggerTest):
    def write(self, code: str, name: str = "app.lua") -> None:
        super().write(code, name)
        subprocess.run(["luac5.4", "-o", name, name], cwd=self.folder, check=True)

    def test_breakpoints_steps_and_variables(self) -> None:
        debugger = self.launch("""local function make(n)
            local point = { -- @make
                x = math.abs(n), -- @x
            }
            return point -- @return
        end
        print(make(-2).x)""")
        self.set(debugger, "make")
        self.assertEqual(self.walk(debugger, "resume", "stepOver", "stepOver"), ["make", "x", "return"])
        self.assertEqual((debugger.names()[0], debugger.scope()["n"]), ("make", -2))
        self.assertEqual(debugger.in_frame("point.x")["value"], 2)
        script = debugger.frame()["location"]["scriptId"]
        self.assertNotIn("\x1b", debugger.call("Debugger.getScriptSource", scriptId=script)["scriptSource"])
        self.assertEqual(self.finish(debugger), "2\n")
