"""The allocation timeline."""
import bisect
import json
from collections import Counter

from client import BUSY, Client, Json, ServerTest

APP = """kept = {}
function make(name, count)
    local class, list = { __name = name }, {}
    for i = 1, count do list[i] = setmetatable({}, class) end
    kept[name] = list
end
make("Old", 10)
""" + BUSY


class Recording:
    """Follows the events as the Memory panel does."""

    def __init__(self, client: Client, **parameters: bool) -> None:
        self.client = client
        self.last_ids: list[int] = []
        self.totals: dict[int, tuple[int, int]] = {}
        client.call("HeapProfiler.startTrackingHeapObjects", **parameters)

    def catch_up(self) -> None:
        for event in self.client.take_events("HeapProfiler.heapStatsUpdate"):
            numbers = event["statsUpdate"]
            self.totals |= {index: (count, size) for index, count, size in zip(*(numbers[n::3] for n in range(3)))}
        for event in self.client.take_events("HeapProfiler.lastSeenObjectId"):
            self.last_ids.append(event["lastSeenObjectId"])

    def run(self, code: str) -> range:
        """Returns the intervals in which the code may have run, once they are closed."""
        self.catch_up()
        first = len(self.last_ids)
        self.client.evaluate(code)
        self.catch_up()
        count = len(self.last_ids)
        while len(self.last_ids) == count:
            self.client.read_message()
            self.catch_up()
        return range(first, len(self.last_ids))

    def count(self, intervals: range) -> int:
        return sum(self.totals.get(index, (0, 0))[0] for index in intervals)

    def snapshot(self, method: str = "stopTrackingHeapObjects") -> tuple[Json, list[Json]]:
        self.client.call("HeapProfiler." + method, reportProgress=True)
        self.catch_up()
        chunks = self.client.take_events("HeapProfiler.addHeapSnapshotChunk")
        file = json.loads("".join(event["chunk"] for event in chunks))
        fields, numbers = file["snapshot"]["meta"]["node_fields"], file["nodes"]
        nodes = [dict(zip(fields, numbers[at:at + len(fields)])) for at in range(0, len(numbers), len(fields))]
        return file, [node | {"name": file["strings"][node["name"]], "is_object": node["type"] == 3,
                              "interval": bisect.bisect_left(self.last_ids, node["id"])} for node in nodes[2:]]


def ids_of(nodes: list[Json], name: str) -> set[int]:
    return {node["id"] for node in nodes if node["name"] == name and node["is_object"]}


class Timeline(ServerTest):
    def test_code_that_was_hot_before_is_recorded(self) -> None:
        client = self.connect(self.serve(APP)[1])
        client.evaluate("make('Warm', 20000)")
        recording = Recording(client, trackAllocations=True)
        intervals = recording.run("make('Hot', 20000)")
        self.assertGreaterEqual(recording.count(intervals), 20000)
        nodes = [node for node in recording.snapshot()[1] if node["name"] == "Hot" and node["is_object"]]
        self.assertEqual(len(nodes), 20000)
        self.assertLessEqual({node["interval"] for node in nodes}, {*intervals})
        self.assertNotIn(0, {node["trace_node_id"] for node in nodes})

    def test_objects_have_the_ids_of_their_interval(self) -> None:
        for flags in (["--inspect=0"], ["--inspect=0", "--heap-prof", "--heap-prof-interval=4096"]):
            recording = Recording(self.connect(self.serve(APP, *flags)[1]))
            intervals = {"Old": range(1), "Early": recording.run("make('Early', 1000)")}
            early_ids = ids_of(recording.snapshot("takeHeapSnapshot")[1], "Early")
            intervals["Late"] = recording.run("make('Late', 2000)")
            file, nodes = recording.snapshot()
            for name, count in {"Old": 10, "Early": 1000, "Late": 2000}.items():
                ids = ids_of(nodes, name)
                self.assertEqual(len(ids), count)
                self.assertLessEqual({bisect.bisect_left(recording.last_ids, id) for id in ids}, {*intervals[name]})
            self.assertEqual(ids_of(nodes, "Early"), early_ids)
            self.assertEqual(len({node["id"] for node in nodes}), len(nodes))
            self.assertEqual(file["samples"][1::2], recording.last_ids)
            self.assertEqual(file["samples"][::2], sorted(file["samples"][::2]))

            counts, sizes = Counter(node["interval"] for node in nodes), Counter[int]()
            for node in nodes:
                sizes[node["interval"]] += node["self_size"]
            self.assertEqual({index: total for index, total in recording.totals.items() if total != (0, 0)},
                             {index: (counts[index], sizes[index]) for index in counts})

    def test_a_bar_falls_when_its_objects_are_freed(self) -> None:
        recording = Recording(self.connect(self.serve(APP)[1]))
        intervals = recording.run("make('Brief', 5000)")
        self.assertAlmostEqual(recording.count(intervals), 5000, delta=100)
        recording.run("kept.Brief = nil collectgarbage()")
        self.assertLess(recording.count(intervals), 100)

    def test_the_bars_go_on_after_slow_code_in_the_console(self) -> None:
        recording = Recording(self.connect(self.serve(APP)[1]))
        self.assertGreater(len(recording.run("os.execute 'sleep 0.2' make('Slow', 1)")), 0)

    def test_stacks_are_recorded_when_asked_for(self) -> None:
        recording = Recording(self.connect(self.serve(APP)[1]), trackAllocations=True)
        recording.run("local function outer() make('Traced', 100) end outer()")
        file, nodes = recording.snapshot()
        stacks, waiting = {}, [(file["trace_tree"], "")]
        for fields, caller in waiting:
            for node, function, count, _, children in zip(*(fields[n::5] for n in range(5))):
                stacks[node] = (f"{caller};{file['strings'][file['trace_function_infos'][6 * function + 1]]}", count)
                waiting.append((children, stacks[node][0]))
        traced = ids_of(nodes, "Traced")
        ((stack, count),) = {stacks[node["trace_node_id"]] for node in nodes if node["id"] in traced}
        self.assertRegex(stack, r"^;\(root\);.*;outer;make$")
        self.assertAlmostEqual(count, 102, delta=2)

    def test_a_state_has_one_timeline_until_its_client_ends_it(self) -> None:
        url = self.serve(APP)[1]
        first, second, third = (self.connect(url) for _ in range(3))
        Recording(first)
        self.assertIn("another client", second.error("HeapProfiler.startTrackingHeapObjects")[1])
        first.call("HeapProfiler.disable")
        first.evaluate("1")
        Recording(second)
        second.close()
        self.eventually(lambda: "result" in third.reply(third.send("HeapProfiler.startTrackingHeapObjects")))
        third.send("Runtime.evaluate", expression="os.exit(0, true)")
        third.read_close_code()
