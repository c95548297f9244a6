"""The Profiler and HeapProfiler domains, with the program busy, blocked or at rest."""
import json
import time

from client import BUSY, HOST, TYCHO, Client, Json, ServerTest

LEAK = "kept = {} local function leak() kept[#kept + 1] = ('x'):rep(1e5) end"


def names(profile: Json) -> set[str]:
    return {node["callFrame"]["functionName"] for node in profile["nodes"]}


def total_under(node: Json, name: str, inside: bool = False) -> int:
    inside = inside or node["callFrame"]["functionName"] == name
    return int(node["selfSize"]) * inside + sum(total_under(child, name, inside) for child in node["children"])


def record(client: Client, seconds: float) -> Json:
    client.call("Profiler.enable")
    client.call("Profiler.start")
    time.sleep(seconds)
    return dict(client.call("Profiler.stop")["profile"])


class Recordings(ServerTest):
    def test_clients_record_beside_each_other_and_the_flags(self) -> None:
        program, url = self.serve(BUSY, "--inspect=0", "--cpu-prof", "--cpu-prof-name=all.cpuprofile")
        slow, fast = self.connect(url), self.connect(url)
        slow.call("Profiler.enable")
        slow.call("Profiler.setSamplingInterval", interval=50000)
        slow.call("Profiler.start")
        fine = record(fast, 0.5)
        coarse = slow.call("Profiler.stop")["profile"]
        self.assertIn("spin", names(fine) & names(coarse))
        self.assertGreater(len(fine["samples"]), len(coarse["samples"]))
        program.process.terminate()
        program.process.wait()
        self.assertIn("spin", names(json.loads((self.folder / "all.cpuprofile").read_text())))

    def test_a_cpu_recording_starts_and_stops_while_the_program_is_blocked(self) -> None:
        program, url = self.serve("print 'ready' answer = io.read() " + BUSY)
        client = self.connect(url)
        time.sleep(0.2)
        waiting = client.send("Runtime.evaluate", expression="'served'")
        client.call("Debugger.enable")
        self.assertGreater(client.call("Runtime.getHeapUsage")["usedSize"], 0)
        self.assertIn("(idle)", names(record(client, 0.2)))
        self.assertNotIn(waiting, client.replies)
        program.type("go")
        self.assertEqual(client.reply(waiting)["result"]["result"]["value"], "served")

    def test_sampling_that_began_while_blocked_sees_what_follows(self) -> None:
        program, url = self.serve(LEAK + " print 'ready' io.read() for _ = 1, 50 do leak() end " + BUSY)
        client = self.connect(url)
        client.call("HeapProfiler.startSampling", samplingInterval=1)
        program.type("go")
        program.read_line()
        head = client.call("HeapProfiler.stopSampling")["profile"]["head"]
        self.assertAlmostEqual(total_under(head, "leak"), 5e6, delta=5e4)

    def test_garbage_counts_only_when_asked_for(self) -> None:
        client = self.connect(self.serve("function waste() local _ = ('x'):rep(1e6) end " + BUSY)[1])
        for counts_garbage in (False, True):
            client.call("HeapProfiler.startSampling", includeObjectsCollectedByMajorGC=counts_garbage)
            client.evaluate("waste()")
            head = client.call("HeapProfiler.stopSampling")["profile"]["head"]
            self.assertEqual(total_under(head, "waste") >= 1e6, counts_garbage)

    def test_an_idle_host_is_woken_for_a_snapshot(self) -> None:
        client = self.connect(self.start(HOST).read_url())
        client.evaluate("kept = { __name = 'Ghost' } for i = 1, 20000 do kept[i] = setmetatable({}, kept) end")
        client.call("HeapProfiler.takeHeapSnapshot", reportProgress=True)
        self.assertTrue(client.events[0]["params"]["finished"])
        chunks = client.take_events("HeapProfiler.addHeapSnapshotChunk")
        snapshot = json.loads("".join(event["chunk"] for event in chunks))
        self.assertGreaterEqual(sum(snapshot["strings"][name] == "Ghost" for name in snapshot["nodes"][1::5]), 20000)

    def test_requests_are_carried_out_in_order(self) -> None:
        client = self.connect(self.start(HOST).read_url())
        requests = [client.send("Runtime.evaluate", expression="n = (n or 0) + 1 return n") for _ in range(200)]
        values = [client.reply(request)["result"]["result"]["value"] for request in requests]
        self.assertEqual(values, list(range(1, 201)))

    def test_inspect_wait_holds_the_script_and_then_its_profile(self) -> None:
        program = self.start(TYCHO, "--inspect-wait=0", "-e",
                             "local function work() for _ = 1, 2e7 do end end work() print(greeting)")
        client = self.connect(program.read_url())
        client.evaluate("greeting = 'held'")
        client.call("Profiler.enable")
        client.call("Profiler.start")
        client.call("Runtime.runIfWaitingForDebugger")
        self.assertEqual(program.read_line(), "held")
        self.assertIn("Waiting for the debugger to disconnect...\n", [program.errors.readline() for _ in range(2)])
        self.assertIn("work", names(client.call("Profiler.stop")["profile"]))
        client.close()
        self.assertEqual(program.process.wait(), 0)
