"""Clients as they are, rather than as the standards would have them."""
import json
import socket

from client import BUSY, TEXT, UPGRADE, Address, ServerTest, ask, frame, get, head, port_of, read_response


class Clients(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.program, self.url = self.serve(BUSY, "--inspect=0")
        self.port, self.path = port_of(self.url), "/" + self.url.split("/")[3]

    def test_a_half_closed_client_gets_its_profile(self) -> None:
        path = self.folder / "p.sock"
        self.connect(self.url).evaluate(f"require('tycho.inspector').start_pprof {{ address = 'unix:{path}' }}")
        addresses: list[Address] = [self.port, path]
        for address in addresses:
            for route, words in {"profile?seconds=1": b"spin", "heap": b"inuse_space", "": b"allocs"}.items():
                link = ask(address, head("/debug/pprof/" + route))
                link.shutdown(socket.SHUT_WR)
                with link, link.makefile("rb") as stream:
                    response = stream.read()
                self.assertTrue(response.startswith(b"HTTP/1.1 200 OK\r\n"), response[:40])
                self.assertIn(words, response)

    def test_one_that_has_left_is_not_recorded_for(self) -> None:
        client = self.connect(self.url)

        def is_sampling() -> bool:
            return bool(client.evaluate("require('tycho.profiler').sampler_interval()")["value"])
        with ask(self.port, head("/debug/pprof/profile?seconds=3600")):
            self.eventually(is_sampling)
        self.eventually(lambda: not is_sampling())

    def test_what_node_accepts(self) -> None:
        for request in (b"\r\n" + head("/json"), b"\n\r\n" + head("/json"), head("/json/"), head("/JSON/list/"),
                        head("/json", "Connection: close", "Connection: TE"), b"GET /json HTTP/1.0\r\n\r\n",
                        b"GET /json HTTP/1.1\r\n\r\n", head("/json", host="")):
            status, body = read_response(ask(self.port, request))
            self.assertEqual((status, json.loads(body)[0]["webSocketDebuggerUrl"]), (200, self.url), request)
        for headers in (("Connection: Upgrade", "Connection: keep-alive"), ("Connection: TE", "Connection: upgrade")):
            self.assertEqual(get(self.port, self.path, UPGRADE[0], *headers, *UPGRADE[2:])[0], 101)

    def test_head_gets_no_body(self) -> None:
        length = len(get(self.port, "/json")[1])
        for request, words in {head("/json"): b"Content-Length: %d\r\n" % length, head("/nowhere"): b" 404 ",
                               head("/debug/pprof/profile?seconds=3600"): b" 200 ", head(self.path, *UPGRADE): b" 426 ",
                               head("/json", host="site.test"): b" 403 ", head("/json", "A : b"): b" 400 "}.items():
            with ask(self.port, b"HEAD" + request[3:]) as link, link.makefile("rb") as stream:
                response = stream.read()
            self.assertIn(words, response)
            self.assertEqual(response.partition(b"\r\n\r\n")[1:], (b"\r\n\r\n", b""), request)

    def test_a_lone_surrogate_gets_a_reply_under_its_id(self) -> None:
        client = self.connect(self.url)
        for sent, read in {"\ud83d": "\ufffd", "\ude00x": "\ufffdx", "\ud83d\ud83d\ude00": "\ufffd😀",
                           "\ude00\ud83d": "\ufffd\ufffd", "\\ud83d": "\\ud83d"}.items():
            self.assertEqual(client.evaluate(f"[[{sent}]]")["value"], read)
        client.link.sendall(frame(TEXT, rb'{"id":99,"method":"\ud800"}'))
        self.assertEqual(client.reply(99)["error"]["code"], -32601)
