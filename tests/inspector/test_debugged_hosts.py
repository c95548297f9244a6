"""Breakpoints inside Debian's unmodified lighttpd and luv."""
from client import TYCHO, ask, get, head, read_response
from debugging import DebuggerTest


class Hosts(DebuggerTest):
    def test_a_handler_of_lighttpd(self) -> None:
        self.write("""local greeting = "hello " .. lighty.r.req_attr["uri.path"]
            lighty.r.resp_body:set { greeting } -- @answer
            return 200""")
        address = self.folder / "server.sock"
        (self.folder / "server.conf").write_text(f"""server.document-root = "{self.folder}"
            server.modules = ("mod_magnet")
            server.bind = "{address}"
            magnet.attract-raw-url-to = ("{self.folder}/app.lua")""")
        server = self.start(TYCHO, "--inspect=0", "--exec", "/usr/sbin/lighttpd", "-D", "-f", "server.conf")
        self.assertIn("server started", server.errors.readline())
        # The script's state is made for the first request.
        self.assertEqual(get(address, "/first"), (200, b"hello /first"))
        url = next(line.split()[-1] for line in server.errors if line.startswith("Debugger listening"))
        debugger = self.attach(url)
        self.set(debugger, "answer")
        request = ask(address, head("/second"))
        self.assertEqual((debugger.wait(), debugger.scope()), (2, {"greeting": "hello /second"}))
        debugger.in_frame("greeting = greeting .. lighty.r.req_attr['request.method']")
        debugger.resume()
        self.assertEqual(read_response(request), (200, b"hello /secondGET"))

    def test_a_coroutine_of_a_luv_server(self) -> None:
        self.write("""local uv = require "luv"
            local function sleep()
                local timer, waiting = uv.new_timer(), coroutine.running()
                timer:start(1, 0, function() timer:close() assert(coroutine.resume(waiting)) end)
                coroutine.yield()
            end
            local function answer(client, request)
                sleep() -- @sleep
                client:write(request:upper()) -- @write
            end
            local server = uv.new_tcp()
            server:bind("127.0.0.1", 0)
            server:listen(8, function()
                local client = uv.new_tcp()
                server:accept(client)
                client:read_start(function(_, request)
                    if request then coroutine.wrap(answer)(client, request) end
                end)
            end)
            print "ready" print(server:getsockname().port) uv.run()""")
        self.program, url = self.serve("\n".join(self.source))
        debugger = self.attach(url)
        self.assertEqual(len(self.set(debugger, "sleep")["locations"]), 1)
        with ask(int(self.program.read_line()), b"ping") as link:
            self.assertEqual((self.mark(debugger.wait()), debugger.scope()["request"]), ("sleep", "ping"))
            self.assertEqual(self.walk(debugger, "stepOver"), ["write"])
            self.assertEqual(debugger.names()[:2] + debugger.names()[-1:],
                             ["answer", "coroutine.resume", "(main chunk)"])
            debugger.resume()
            self.assertEqual(link.recv(4), b"PING")
