"""usage: stop_everywhere.py TYCHO [FLAG...] SCRIPT. Runs the script, stopping at every line to read every scope.

Each line has a breakpoint until it is first hit. The output and the exit status are the script's own, for
`tests/scripts/run --debugger`.
"""
import subprocess
import sys
from pathlib import Path

from client import Json
from debugging import Debugger

FRAMES_TO_READ = 8  # a test of recursion has hundreds that are alike


def read_scopes(debugger: Debugger, frames: list[Json]) -> None:
    for frame in frames[:FRAMES_TO_READ]:
        requests = [debugger.send("Runtime.getProperties", objectId=scope["object"]["objectId"])
                    for scope in frame["scopeChain"]]
        for reply in map(debugger.reply, requests):
            assert "result" in reply, reply


def stop_everywhere(debugger: Debugger, script: Path) -> None:
    debugger.call("Runtime.runIfWaitingForDebugger")
    debugger.wait()
    for line, text in enumerate(script.read_bytes().splitlines()):
        if text.strip():
            debugger.call("Debugger.setBreakpointByUrl", url=str(script), lineNumber=line)
    while True:
        read_scopes(debugger, debugger.pause["callFrames"])
        for hit in debugger.pause["hitBreakpoints"]:
            debugger.call("Debugger.removeBreakpoint", breakpointId=hit)
        debugger.events.clear()
        try:
            debugger.go()
        except (ValueError, ConnectionError):  # the script has ended
            return


def main() -> int:
    tycho, *flags, script = sys.argv[1:]
    with subprocess.Popen([tycho, "--inspect-brk=0", *flags, script], stderr=subprocess.PIPE) as program:
        assert program.stderr
        url = program.stderr.readline().split()[-1].decode()
        program.stderr.readline()
        debugger = Debugger(url)
        try:
            stop_everywhere(debugger, Path(script).resolve())
        finally:
            debugger.close()
        sys.stderr.buffer.write(program.stderr.read())
    return program.returncode


if __name__ == "__main__":
    sys.exit(main())
