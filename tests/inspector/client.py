"""Starts programs that open a server, and talks to them in HTTP, WebSocket frames and the DevTools protocol."""
import json
import os
import re
import signal
import socket
import struct
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any, Callable, Optional, Union

BUILD = Path(__file__).parents[2] / "build"
TYCHO = str(Path(os.environ.get("TYCHO", BUILD / "tycho")).absolute())
HOST = str(Path(os.environ.get("TYCHO_HOST", BUILD / "tests/inspector/inspector_host")).absolute())
SANITIZER = os.environ.get("TYCHO_SANITIZE", "")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("LUA_", "TYCHO_OPTIONS"))}
TIMEOUT_SECONDS = 60
MEGABYTE = 1 << 20
TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10
UPGRADE = ("Upgrade: websocket", "Connection: keep-alive, Upgrade", "Sec-WebSocket-Version: 13",
           "Sec-WebSocket-Key: AAECAwQFBgcICQoLDA0ODw==")
BUSY = "local function spin() for _ = 1, 1e5 do end end print 'ready' while true do spin() end"

Json = dict[str, Any]
Address = Union[int, Path]  # a loopback port, or a socket file


def dial(address: Address) -> socket.socket:
    link = socket.socket(socket.AF_INET if isinstance(address, int) else socket.AF_UNIX)
    link.settimeout(TIMEOUT_SECONDS)
    try:
        link.connect(("127.0.0.1", address) if isinstance(address, int) else str(address))
    except OSError:
        link.close()
        raise
    return link


def head(path: str, *headers: str, host: str = "127.0.0.1") -> bytes:
    return "\r\n".join([f"GET {path} HTTP/1.1", f"Host: {host}", *headers, "", ""]).encode()


def read_response(link: socket.socket) -> tuple[int, bytes]:
    with link, link.makefile("rb") as stream:
        status = int(stream.readline().split()[1])
        lines = [line.partition(b":") for line in iter(stream.readline, b"\r\n")]
        headers = {name: value for name, _, value in lines}
        return status, stream.read(int(headers.get(b"Content-Length", 0)))


def ask(address: Address, request: bytes) -> socket.socket:
    link = dial(address)
    link.sendall(request)
    return link


def get(address: Address, path: str, *headers: str, host: str = "127.0.0.1") -> tuple[int, bytes]:
    return read_response(ask(address, head(path, *headers, host=host)))


def frame(opcode: int, payload: bytes, final: bool = True) -> bytes:
    size = len(payload)
    length = (bytes([0x80 | size]) if size < 126 else
              struct.pack(">BH", 0xFE, size) if size < 65536 else struct.pack(">BQ", 0xFF, size))
    mask = b"\x11\x22\x33\x44"
    masked = int.from_bytes(payload, "big") ^ int.from_bytes((mask * (size // 4 + 1))[:size], "big")
    return bytes([0x80 * final | opcode]) + length + mask + masked.to_bytes(size, "big")


def port_of(url: str) -> int:
    return int(url.split(":")[2].split("/")[0])


class Client:
    def __init__(self, url: str) -> None:
        self.link = ask(port_of(url), head("/" + url.split("/")[3], *UPGRADE))
        self.stream = self.link.makefile("rb")
        self.handshake = list(iter(self.stream.readline, b"\r\n"))
        self.events: list[Json] = []
        self.replies: dict[Optional[int], Json] = {}
        self.last_id = 0

    def close(self) -> None:
        self.stream.close()
        self.link.close()

    def reset(self) -> None:
        """Has closing reset the connection, as when the client's process is killed."""
        self.link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def read_frame(self) -> tuple[int, bytes]:
        first, size = self.stream.read(2)
        if size >= 126:
            size = int.from_bytes(self.stream.read(2 if size == 126 else 8), "big")
        return first & 15, self.stream.read(size)

    def read_close_code(self) -> int:
        while (received := self.read_frame())[0] != CLOSE:
            pass
        return int.from_bytes(received[1], "big")

    def read_message(self) -> None:
        message = json.loads(self.read_frame()[1].decode())
        if "method" in message:
            self.events.append(message)
        else:
            self.replies[message.get("id")] = message

    def send(self, method: str, **parameters: Any) -> int:
        self.last_id += 1
        text = json.dumps({"id": self.last_id, "method": method, "params": parameters})
        self.link.sendall(frame(TEXT, text.encode()))
        return self.last_id

    def reply(self, request: Optional[int]) -> Json:
        while request not in self.replies:
            self.read_message()
        return self.replies.pop(request)

    def call(self, method: str, **parameters: Any) -> Json:
        reply = self.reply(self.send(method, **parameters))
        assert "result" in reply, reply
        return dict(reply["result"])

    def error(self, method: str, **parameters: Any) -> tuple[int, str]:
        error = self.reply(self.send(method, **parameters))["error"]
        return error["code"], error["message"]

    def evaluate(self, code: str, **parameters: Any) -> Json:
        return dict(self.call("Runtime.evaluate", expression=code, **parameters)["result"])

    def take_events(self, method: str) -> list[Json]:
        taken = [event["params"] for event in self.events if event["method"] == method]
        self.events = [event for event in self.events if event["method"] != method]
        return taken


class Program:
    def __init__(self, command: list[str], folder: Path, variables: dict[str, str]) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                        text=True, errors="replace", cwd=folder, env=ENVIRONMENT | variables)
        assert self.process.stdin and self.process.stdout and self.process.stderr
        self.input, self.output, self.errors = self.process.stdin, self.process.stdout, self.process.stderr

    def read_url(self) -> str:
        """The next address that it announces."""
        for line in self.errors:
            if match := re.fullmatch(r"(?:Debugger|pprof) listening on (\S+)\n", line):
                return match[1]
            assert line.startswith("Open chrome://inspect"), line
        raise AssertionError("the program has ended")

    def type(self, line: str) -> None:
        self.input.write(line + "\n")
        self.input.flush()

    def read_line(self) -> str:
        return self.output.readline().rstrip("\n")

    def resident_bytes(self) -> int:
        return 1024 * int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0])

    def is_asleep(self) -> bool:
        return Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(") ")[2][0] == "S"

    def count_descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def count_threads(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/task"))

    def end(self) -> None:
        """A sanitizer's report fails the test, though the program is killed."""
        self.process.send_signal(signal.SIGTERM)
        try:
            errors = self.process.communicate(timeout=TIMEOUT_SECONDS)[1]
        finally:
            self.process.kill()
        assert "Sanitizer" not in errors and "runtime error" not in errors, errors
        assert self.process.returncode in (0, 1, -signal.SIGTERM), self.process.returncode


class ServerTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def start(self, *command: str, **variables: str) -> Program:
        program = Program(list(command), self.folder, variables)
        self.addCleanup(program.end)
        return program

    def serve(self, code: str, *flags: str) -> tuple[Program, str]:
        """Runs `code` as app.lua until it prints "ready"."""
        (self.folder / "app.lua").write_text(code)
        program = self.start(TYCHO, *(flags or ["--inspect=0"]), "app.lua")
        url = program.read_url()
        self.assertEqual(program.read_line(), "ready")
        return program, url

    def connect(self, url: str) -> Client:
        client = Client(url)
        self.addCleanup(client.close)
        return client

    def eventually(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
