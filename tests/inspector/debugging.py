"""A client that debugs, and programs whose lines are found by the marks in their comments, such as `-- @start`."""
from typing import Any

from client import TYCHO, Client, Json, Program, ServerTest


class Debugger(Client):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.pause: Json = {}
        self.call("Runtime.enable")
        self.call("Debugger.enable")

    def event(self, method: str) -> Json:
        while True:
            for index, event in enumerate(self.events):
                if event["method"] == method:
                    return dict(self.events.pop(index)["params"])
            self.read_message()

    def wait(self) -> int:
        """Returns the line of the next pause, from 1."""
        self.pause = self.event("Debugger.paused")
        return self.line()

    def resume(self, method: str = "resume", **parameters: Any) -> None:
        self.call("Debugger." + method, **parameters)
        self.event("Debugger.resumed")

    def go(self, method: str = "resume", **parameters: Any) -> int:
        self.resume(method, **parameters)
        return self.wait()

    def frame(self, depth: int = 0) -> Json:
        return dict(self.pause["callFrames"][depth])

    def line(self, depth: int = 0) -> int:
        return int(self.frame(depth)["location"]["lineNumber"]) + 1

    def names(self) -> list[str]:
        return [frame["functionName"] for frame in self.pause["callFrames"]]

    def properties(self, remote: Json) -> dict[str, Json]:
        return {item["name"]: item["value"]
                for item in self.call("Runtime.getProperties", objectId=remote["objectId"])["result"]}

    def scope(self, kind: str = "local", depth: int = 0) -> dict[str, Any]:
        [scope] = [scope for scope in self.frame(depth)["scopeChain"] if scope["type"] == kind]
        return {name: value.get("value", value.get("description"))
                for name, value in self.properties(scope["object"]).items()}

    def in_frame(self, code: str, depth: int = 0, **parameters: Any) -> Json:
        return dict(self.call("Debugger.evaluateOnCallFrame", callFrameId=self.frame(depth)["callFrameId"],
                              expression=code, **parameters)["result"])


class DebuggerTest(ServerTest):
    program: Program
    url: str
    source: list[str]

    def attach(self, url: str) -> Debugger:
        debugger = Debugger(url)
        self.addCleanup(debugger.close)
        return debugger

    def write(self, code: str, name: str = "app.lua") -> None:
        (self.folder / name).write_text(code)
        self.source = code.split("\n")

    def launch(self, code: str) -> Debugger:
        """Runs `code` as app.lua, which is then paused on its first line."""
        self.write(code)
        self.program = self.start(TYCHO, "--inspect-brk=0", "app.lua")
        self.url = self.program.read_url()
        debugger = self.attach(self.url)
        debugger.call("Runtime.runIfWaitingForDebugger")
        debugger.wait()
        return debugger

    def line(self, mark: str) -> int:
        return next(number for number, text in enumerate(self.source, 1) if text.endswith("@" + mark))

    def mark(self, line: int) -> str:
        return self.source[line - 1].partition("-- @")[2] or f"line {line}"

    def set(self, debugger: Debugger, mark: str, name: str = "app.lua", **parameters: Any) -> Json:
        return debugger.call("Debugger.setBreakpointByUrl", url=str(self.folder / name),
                             lineNumber=self.line(mark) - 1, **parameters)

    def debug_at(self, code: str, mark: str = "start") -> Debugger:
        """Likewise, but it is paused at the mark, and has no breakpoint."""
        debugger = self.launch(code)
        if debugger.line() != self.line(mark):
            location = debugger.frame()["location"] | {"lineNumber": self.line(mark) - 1}
            self.assertEqual(self.mark(debugger.go("continueToLocation", location=location)), mark)
        return debugger

    def walk(self, debugger: Debugger, *methods: str) -> list[str]:
        return [self.mark(debugger.go(method)) for method in methods]

    def finish(self, debugger: Debugger) -> str:
        """Resumes, and returns the output of a program that does not pause again."""
        debugger.send("Debugger.resume")
        return self.program.output.read()
