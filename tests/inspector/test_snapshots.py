"""Snapshots for clients that read slowly, and requests that a blocked program keeps waiting."""
import json
import os
import resource
import socket

from client import HOST, MEGABYTE, SANITIZER, TIMEOUT_SECONDS, Client, Program, ServerTest

GHOSTS = 400000
FILL = f"kept = {{ __name = 'Ghost' }} for i = 1, {GHOSTS} do kept[i] = setmetatable({{ 'x' .. i }}, kept) end"


class SlowClient(ServerTest):
    def start_filled(self) -> tuple[Program, Client]:
        program = self.start(HOST, TMPDIR=str(self.folder))
        client = self.connect(program.read_url())
        client.link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        client.evaluate(FILL)
        return program, client

    def take_unread(self, program: Program, client: Client) -> int:
        """Returns once the program runs again, with only the first chunk read."""
        request = client.send("HeapProfiler.takeHeapSnapshot")
        client.read_message()
        program.type("print 'runs'")
        self.assertEqual(program.read_line(), "runs")
        return request

    def expect_whole(self, client: Client, request: int) -> None:
        self.assertEqual(client.reply(request)["result"], {})
        chunks = client.take_events("HeapProfiler.addHeapSnapshotChunk")
        snapshot = json.loads("".join(event["chunk"] for event in chunks))
        self.assertGreaterEqual(sum(snapshot["strings"][name] == "Ghost" for name in snapshot["nodes"][1::5]), GHOSTS)

    def count_spools(self, program: Program) -> int:
        with os.scandir(f"/proc/{program.process.pid}/fd") as entries:
            return sum(os.path.realpath(entry).startswith(f"{self.folder}/tycho-") for entry in entries)

    def test_the_program_runs_on_and_the_client_gets_it_all(self) -> None:
        program, client = self.start_filled()
        before = program.resident_bytes()
        request = self.take_unread(program, client)
        later = client.send("Runtime.evaluate", expression="1")
        self.assertEqual((self.count_spools(program), list(self.folder.iterdir())), (1, []))
        if not SANITIZER:  # the snapshot has 40 MB
            self.assertLess(program.resident_bytes() - before, 20 * MEGABYTE)
        program.type("kept = nil collectgarbage()")
        self.expect_whole(client, request)
        self.assertNotIn(later, client.replies)
        self.assertIn("result", client.reply(later))
        self.assertEqual(self.count_spools(program), 0)

    def test_the_file_goes_with_a_client_that_leaves(self) -> None:
        program, client = self.start_filled()
        self.take_unread(program, client)
        client.close()
        self.eventually(lambda: self.count_spools(program) == 0)

    def test_the_program_may_end_first(self) -> None:
        program, client = self.start_filled()
        self.take_unread(program, client)
        program.input.close()
        program.process.stdin = None
        self.assertEqual(program.process.wait(TIMEOUT_SECONDS), 0)

    def test_memory_serves_where_no_file_can_be_made(self) -> None:
        program, client = self.start_filled()
        limits = resource.prlimit(program.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(program.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        request = self.take_unread(program, client)
        self.assertEqual(self.count_spools(program), 0)
        self.expect_whole(client, request)

    def test_memory_serves_once_the_disk_is_full(self) -> None:
        program, client = self.start_filled()
        resource.prlimit(program.process.pid, resource.RLIMIT_FSIZE, (MEGABYTE + 99, MEGABYTE + 99))
        request = self.take_unread(program, client)
        self.assertEqual(self.count_spools(program), 0)
        self.expect_whole(client, request)

    def test_the_program_waits_once_memory_is_full_too(self) -> None:
        program, client = self.start_filled()
        client.evaluate("texts = {} for i = 1, 100000 do texts[i] = ('x'):rep(900) .. i end")
        resource.prlimit(program.process.pid, resource.RLIMIT_FSIZE, (MEGABYTE, MEGABYTE))
        request = client.send("HeapProfiler.takeHeapSnapshot")
        client.read_message()
        self.eventually(program.is_asleep)
        self.expect_whole(client, request)


class BlockedProgram(ServerTest):
    def test_a_request_that_must_wait_says_so(self) -> None:
        program, url = self.serve("print 'ready' io.read() repeat until done")
        self.eventually(program.is_asleep)
        notice = "HeapProfiler.takeHeapSnapshot waits until the program next runs Lua"
        plain, with_console = self.connect(url), self.connect(url)
        with_console.call("Runtime.enable")
        requests = [client.send("HeapProfiler.takeHeapSnapshot") for client in (plain, with_console)]
        self.assertIn(f"tycho: {notice}\n", program.errors)
        while not any(event["type"] == "warning" and event["args"][0]["value"] == notice
                      for event in with_console.take_events("Runtime.consoleAPICalled")):
            with_console.read_message()
        program.type("")
        for client, request in zip((plain, with_console), requests):
            self.assertIn("result", client.reply(request))
