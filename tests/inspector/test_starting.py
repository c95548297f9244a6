"""The ways to open a server, and what becomes of it with more states and more processes."""
import json
import re
import signal
import socket
import subprocess
import unittest

from client import BUSY, ENVIRONMENT, HOST, SANITIZER, TIMEOUT_SECONDS, TYCHO, ServerTest, dial, get, port_of


class Starting(ServerTest):
    def run_tycho(self, *arguments: str) -> tuple[str, str, int]:
        process = subprocess.run([TYCHO, *arguments], capture_output=True, text=True, cwd=self.folder, env=ENVIRONMENT,
                                 timeout=TIMEOUT_SECONDS, check=False)
        return process.stdout, process.stderr, process.returncode

    def hold_port(self) -> int:
        holder = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(holder.close)
        return int(holder.getsockname()[1])

    def test_it_prints_both_addresses_with_a_new_secret_each_time(self) -> None:
        pattern = (r"Debugger listening on ws://(127\.0\.0\.1:\d+/([0-9a-f-]{36}))\n"
                   r"Open chrome://inspect, or devtools://devtools/bundled/js_app\.html\?ws=\1\n")
        matches = [re.fullmatch(pattern, self.run_tycho("--inspect=0", "-e", "x = 1")[1]) for _ in range(2)]
        self.assertEqual(len({match[2] for match in matches if match}), 2)

    def test_the_list_names_the_script(self) -> None:
        url = self.serve(BUSY)[1]
        port = port_of(url)
        (target,) = json.loads(get(port, "/json/list", host=f"localhost:{port}")[1])
        self.assertEqual((target["type"], target["webSocketDebuggerUrl"]), ("node", url))
        self.assertEqual(target["devtoolsFrontendUrl"], "devtools://devtools/bundled/js_app.html?ws=" + url[5:])
        for host, expected in {"127.0.0.1": url, "[::1]:7": "ws://[::1]:7/" + target["id"]}.items():
            self.assertEqual(json.loads(get(port, "/json", host=host)[1])[0]["webSocketDebuggerUrl"], expected)
        self.assertRegex(target["title"], r"^app\.lua ")
        self.assertRegex(json.loads(get(port, "/json/version")[1])["Browser"], "^Tycho/")

    def test_a_busy_port_is_reported_and_the_program_runs(self) -> None:
        port = self.hold_port()
        for flag in ("--inspect", "--inspect-wait", "--pprof"):
            self.assertEqual(self.run_tycho(f"{flag}={port}", "-e", "print 'ran'"),
                             ("ran\n", f"tycho: cannot listen on 127.0.0.1:{port}: Address already in use\n", 0))

    def test_any_address_but_loopback_gets_a_warning(self) -> None:
        # The port is taken, so nothing ever listens there.
        warning, failure = self.run_tycho(f"--inspect=0.0.0.0:{self.hold_port()}", "-e", "x = 1")[1].splitlines()
        self.assertRegex(warning, "^tycho: warning: 0.0.0.0:.* is not a loopback address; .* run any code")
        self.assertIn("Address already in use", failure)

    def test_a_wrong_flag_stops_the_command(self) -> None:
        for flag, words in {"--inspect=70000": "the port must be", "--inspect=a.invalid:0": "must be an IP address",
                            "--inspect=unix:x": "cannot reach a socket file", "--pprof=unix:" + "x" * 200: "too long",
                            "--inspect-allow-host=a": "must be used with --inspect"}.items():
            output, errors, status = self.run_tycho(flag, "-e", "print 'ran'")
            self.assertEqual((output, status), ("", 1))
            self.assertIn(words, errors.splitlines()[0])

    def test_the_variable_opens_it(self) -> None:
        program = self.start(TYCHO, "-e", BUSY, TYCHO_OPTIONS="--inspect=0")
        self.assertEqual(self.connect(program.read_url()).evaluate("1 + 1")["value"], 2)

    def test_lua_starts_and_stops_it(self) -> None:
        program = self.start(TYCHO, "-e", f"""
            local inspector = require "tycho.inspector"
            local url = inspector.start {{ address = 0, title = "mine" }}
            print(url == inspector.url(), inspector.start {{ address = 0 }})
            print(inspector.start_pprof {{ address = {self.hold_port()} }})
            print(pcall(inspector.start, {{ port = 0 }}))
            repeat until not inspector.url()
            print "stopped" io.read()""")
        url = program.read_url()
        self.assertEqual([program.read_line() for _ in range(3)],
                         ["true\tnil\tthe state is already on such a server", "nil\tAddress already in use",
                          "false\tunknown option 'port'"])
        self.assertEqual(json.loads(get(port_of(url), "/json")[1])[0]["title"], "mine")
        client = self.connect(url)
        client.send("Runtime.evaluate", expression="require('tycho.inspector').stop() return {}")
        self.assertEqual((client.read_close_code(), program.read_line()), (1001, "stopped"))
        self.assertRaises(ConnectionRefusedError, dial, port_of(url))

    def test_states_are_targets_on_one_port(self) -> None:
        program = self.start(HOST)
        first = program.read_url()
        program.type("open_state('worker', 'who = 2 print() repeat until done') who = 1")
        second = program.read_url()
        program.read_line()

        def titles() -> list[str]:
            return [target["title"] for target in json.loads(get(port_of(first), "/json")[1])]
        self.assertEqual(titles(), ["host", "worker"])
        host, worker = self.connect(first), self.connect(second)
        self.assertEqual([client.evaluate("who")["value"] for client in (host, worker)], [1, 2])
        for method in ("Profiler.enable", "Profiler.start", "HeapProfiler.startSampling"):
            worker.call(method)
        worker.evaluate("done = true return {}")
        self.assertEqual((worker.read_close_code(), titles()), (1001, ["host"]))

    @unittest.skipIf(SANITIZER == "thread", "TSan allows no threads after fork")
    def test_each_forked_worker_serves_its_own(self) -> None:
        program = self.start(HOST, "--inspect=0 --pprof=unix:run/${pid}.sock")
        program.read_url()
        parent = self.connect(program.read_url())
        for method in ("Profiler.enable", "Profiler.start", "HeapProfiler.startSampling"):
            parent.call(method)
        program.type("who = 'parent' print(fork_worker [[ who = 'child' repeat until done ]])")
        child_socket = self.folder / f"run/{program.read_line()}.sock"
        child = self.connect(program.read_url())
        self.assertEqual(self.folder / program.read_url().removeprefix("unix:"), child_socket)
        self.eventually(lambda: child.evaluate("who")["value"] == "child")
        self.assertEqual(get(child_socket, "/debug/pprof/heap", host="anything")[0], 200)
        child.evaluate("done = true")
        self.eventually(lambda: not child_socket.exists())

        self.assertEqual(parent.evaluate("who")["value"], "parent")
        self.assertIn("profile", parent.call("Profiler.stop"))
        self.assertEqual(get(self.folder / f"run/{program.process.pid}.sock", "/debug/pprof/heap")[0], 200)

    def test_a_port_is_free_or_shared_while_other_threads_stop_its_server(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        code = (f"local inspector = require 'tycho.inspector' local cause for _ = 1, 100 do "
                f"cause = cause or select(2, inspector.start_pprof {{ address = {port} }}) inspector.stop() end "
                "io.write(tostring(cause) .. string.char(10)) io.flush()")
        program = self.start(HOST, "--preload-modules")
        program.type(f"for _ = 1, 3 do open_state('worker', [[{code}]]) end")
        self.assertEqual([program.read_line() for _ in range(3)], ["nil"] * 3)

    def test_only_a_dead_socket_file_is_replaced(self) -> None:
        path = self.folder / "p.sock"
        program = self.serve(BUSY, "--pprof=unix:p.sock")[0]
        self.assertIn("Address already in use", self.run_tycho("--pprof=unix:p.sock", "-e", "x = 1")[1])
        self.assertIn("Address already in use", self.run_tycho("--pprof=unix:app.lua", "-e", "x = 1")[1])
        self.assertEqual((get(path, "/debug/pprof/heap")[0], (self.folder / "app.lua").read_text()), (200, BUSY))
        program.process.terminate()
        self.assertEqual((program.process.wait(), path.exists()), (-signal.SIGTERM, False))

        with socket.socket(socket.AF_UNIX) as dead:
            dead.bind(str(path))
        self.assertEqual(self.run_tycho("--pprof=unix:p.sock", "-e", "x = 1")[1], "pprof listening on unix:p.sock\n")
