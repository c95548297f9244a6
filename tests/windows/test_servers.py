"""The DevTools and pprof servers on Windows. They are built only where CMake is given a libuv and a cJSON."""
import sys
import unittest
from urllib.parse import quote

import wine

sys.path.append(str(wine.ROOT / "tests" / "inspector"))
from client import ServerTest, get, port_of  # noqa: E402

TYCHO = str(wine.BUILD / "tycho.exe")


@unittest.skipUnless(any(wine.BUILD.glob("libtycho-cjson-*.dll")), "this build has no servers")
class Servers(ServerTest):
    def test_a_host_waits_on_the_event(self) -> None:
        program = self.start("wine", str(wine.BUILD / "profiles_host.exe"), "event")
        client = self.connect(program.read_url())
        self.assertEqual(client.evaluate("6 * 7")["value"], 42)
        client.evaluate("done = true")
        self.assertEqual(program.process.wait(wine.TIMEOUT_SECONDS), 0)

    def test_breakpoints_find_a_file_on_a_drive(self) -> None:
        (self.folder / "a b.lua").write_text("local a = 1\nlocal b = 2\nlocal c = 3\n")
        program = self.start("wine", TYCHO, "--inspect-brk=0", "a b.lua")
        client = self.connect(program.read_url())
        client.call("Debugger.enable")
        client.call("Runtime.runIfWaitingForDebugger")
        while not client.take_events("Debugger.paused"):
            client.read_message()
        for place in [{"url": "file:///z:" + quote(f"{self.folder}/a b.lua")},
                      {"urlRegex": r"^file:\/\/\/[zZ]:.*[\/\\](a|b) b\.lua$"}]:
            self.assertEqual(len(client.call("Debugger.setBreakpointByUrl", lineNumber=2, **place)["locations"]), 1)
        client.call("Debugger.disable")
        self.assertEqual(program.process.wait(wine.TIMEOUT_SECONDS), 0)

    def test_a_blocked_program_is_profiled_and_keeps_its_port(self) -> None:
        (self.folder / "a.lua").write_text("local function ask() print 'ready' io.flush() io.read() end ask()")
        program = self.start("wine", TYCHO, "--inspect=0", "a.lua")
        url = program.read_url()
        self.assertEqual(program.read_line(), "ready")
        client = self.connect(url)
        client.call("Profiler.enable")
        client.call("Profiler.start")
        self.assertEqual(get(port_of(url), "/debug/pprof/profile?seconds=1")[0], 200)
        nodes = client.call("Profiler.stop")["profile"]["nodes"]
        self.assertIn("ask", [node["callFrame"]["functionName"] for node in nodes])
        self.assertIn("Address already in use", wine.run("tycho.exe", f"--pprof={port_of(url)}", "-e", "").stderr)
        program.type("")
        self.assertEqual(program.process.wait(wine.TIMEOUT_SECONDS), 0)
