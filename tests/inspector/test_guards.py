"""Who is let in, each stated limit, and clients that stall."""
import base64
import hashlib
import json
import struct
import time

from client import (BINARY, CLOSE, HOST, MEGABYTE, PING, PONG, SANITIZER, TEXT, UPGRADE, ServerTest, ask, dial, frame,
                    get, head, port_of, read_response)


class Guards(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.program = self.start(HOST, "--inspect=0 --inspect-allow-host=box.test,other.test")
        self.url = self.program.read_url()
        self.port, self.path = port_of(self.url), "/" + self.url.split("/")[3]

    def test_hosts_origins_and_paths(self) -> None:
        for host in ("localhost:1", "[::1]:9", "127.0.0.2", "BOX.test:80"):
            self.assertEqual(get(self.port, "/json", host=host)[0], 200, host)
        for host in ("site.test", "localhost.site.test", "127.0.0.1.site.test", "box.test:80@x", "[site.test]"):
            for path in ("/json", self.path, "/debug/pprof/heap"):
                self.assertEqual(get(self.port, path, *UPGRADE, host=host)[0], 403, host)
        for origin, status in {"devtools://devtools": 101, "http://localhost": 403, "null": 403}.items():
            self.assertEqual(get(self.port, self.path, *UPGRADE, f"Origin: {origin}")[0], status)
        for path in ("/", self.path[:-1], self.path + "0"):
            self.assertEqual(get(self.port, path, *UPGRADE)[0], 404)

    def test_bad_requests(self) -> None:
        for request, status in {
            b"\x16\x03\x01": 400, b"GET\r\n\r\n": 400, head("/json", "Host: localhost"): 400,
            head("/json", "A : b"): 400, head(self.path): 426,
            b"POST" + head("/json")[3:]: 405,
            head(self.path, *UPGRADE[:3], "Sec-WebSocket-Key: short"): 400,
            head("/json", "A: " + "a" * 16000): 200, head("/json", "A: " + "a" * 200000): 431,
            **{head(f"/debug/pprof/profile?seconds={text}"): 400 for text in ("0", "-1", "3601", "1x", "", "9" * 30)},
        }.items():
            self.assertEqual(read_response(ask(self.port, request))[0], status, request[:60])

    def test_handshake_fragments_pings_and_long_frames(self) -> None:
        client = self.connect(self.url)
        digest = hashlib.sha1(b"AAECAwQFBgcICQoLDA0ODw==258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest()
        answer = base64.b64encode(digest)
        self.assertIn(b"Sec-WebSocket-Accept: " + answer + b"\r\n", client.handshake)
        text = '{"id":7,"method":"Runtime.evaluate","params":{"expression":"\'é\'"}}'.encode()
        cut = text.index(0xC3) + 1
        for byte in frame(TEXT, text[:cut], False) + frame(PING, b"hi") + frame(PONG, b"") + frame(0, text[cut:]):
            client.link.sendall(bytes([byte]))
        self.assertEqual(client.read_frame(), (PONG, b"hi"))
        self.assertEqual(client.reply(7)["result"]["result"]["value"], "é")
        for size in (200, 70000, 1000000):
            self.assertEqual(client.evaluate(f"'{'x' * size}'")["value"], "x" * size)
        client.link.sendall(frame(CLOSE, struct.pack(">H", 4000) + b"bye"))
        self.assertEqual((client.read_close_code(), client.stream.read()), (4000, b""))

    def test_bad_frames(self) -> None:
        for sent, code in {
            b"\x81\x01a": 1002, frame(0x41, b""): 1002, frame(3, b""): 1002, frame(0, b""): 1002,
            frame(PING, b"", False): 1002, frame(PING, bytes(126)): 1002, frame(TEXT, b"", False) * 2: 1002,
            frame(CLOSE, b"\3"): 1002, frame(BINARY, b"{}"): 1003, frame(TEXT, b"\xff"): 1007,
            b"\x81\xff" + b"\xff" * 8: 1009,
            frame(TEXT, bytes(3 * MEGABYTE), False) + frame(0, bytes(2 * MEGABYTE)): 1009,
        }.items():
            client = self.connect(self.url)
            client.link.sendall(sent)
            self.assertEqual(client.read_close_code(), code, sent[:12])

    def test_bad_messages_get_errors_and_the_client_stays(self) -> None:
        client = self.connect(self.url)
        for text, code in {"": -32700, "{": -32700, "{} x": -32700, "[" * 100000: -32700, "[]": -32600,
                           '{"ID":1,"method":"a"}': -32600, '{"id":1e99,"method":"a"}': -32600, '{"id":1}': -32600,
                           '{"id":1,"method":"Profiler.enable","params":3}': -32600}.items():
            client.link.sendall(frame(TEXT, text.encode()))
            self.assertEqual(json.loads(client.read_frame()[1])["error"]["code"], code, text[:40])
        parameters = ("interval", "samplingInterval", "expression", "objectId", "objectGroup", "scriptId")
        values: list[object] = [None, -1, 1e300, 0.5, "", "é" * 300, [], {}, True]
        for domain in json.loads(get(self.port, "/json/protocol")[1])["domains"]:
            for command in domain["commands"]:
                method = f"{domain['domain']}.{command['name']}"
                for value in values:
                    client.reply(client.send(method, **dict.fromkeys(parameters, value)))
        self.assertEqual(client.evaluate("1")["value"], 1)

    def test_connections_scrapes_and_waiting_requests_are_limited(self) -> None:
        for count, request in ((32, head("/debug/pprof/profile?seconds=99")), (128, b"")):
            links = [ask(self.port, request) for _ in range(count)]
            self.assertEqual(get(self.port, "/debug/pprof/profile?seconds=1")[0], 429)
            for link in links:
                link.close()
            self.eventually(lambda: get(self.port, "/debug/pprof/profile?seconds=1")[0] == 200)

        client = self.connect(self.url)
        self.program.type("print 'blocked' io.read()")
        self.program.read_line()
        time.sleep(0.2)
        client.call("Profiler.enable")
        for _ in range(1000):
            client.send("Runtime.evaluate", expression="1")
        self.assertIn("Too many requests", client.error("Runtime.evaluate", expression="1")[1])
        client.call("Profiler.start")

    def test_slow_clients_are_dropped_and_the_program_runs_on(self) -> None:
        silent, half_request = dial(self.port), ask(self.port, b"GET /json HTTP/1.1\r\n")
        half_message = self.connect(self.url)
        half_message.link.sendall(frame(TEXT, b"{", False))
        self.program.type("print 'runs'")
        self.assertEqual(self.program.read_line(), "runs")
        self.assertEqual((read_response(silent)[0], read_response(half_request)[0]), (408, 408))
        self.assertEqual(half_message.read_close_code(), 1008)

    def test_a_client_that_does_not_read_costs_bounded_memory(self) -> None:
        deaf = self.connect(self.url)
        deaf.call("Runtime.enable")
        before = self.program.resident_bytes()
        self.program.type("local line = ('x'):rep(10000) for _ = 1, 5000 do print(line) end print 'done'")
        while self.program.read_line() != "done":
            pass
        if not SANITIZER:
            self.assertLess(self.program.resident_bytes() - before, 12 * MEGABYTE)
        while not deaf.events or deaf.events[-1]["params"].get("args", [{}])[0].get("value") != "done":
            deaf.read_message()
        lines = [event["args"][0]["value"] for event in deaf.take_events("Runtime.consoleAPICalled")]
        self.assertEqual(sum(int(line.split()[0]) if "not shown" in line else 1 for line in lines), 5001)
