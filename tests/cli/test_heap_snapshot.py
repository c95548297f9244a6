"""Heap snapshots, read back as a graph."""
import json
import signal
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from command import CommandTest, Result, needs_profiler, wait_until

SNAPSHOT = "local function snapshot(name) require 'tycho.profiler'.snapshot(name or 'out.heapsnapshot') end\n"


@dataclass(eq=False)
class Node:
    type: str
    name: str
    id: int
    size: int
    line: int = 0
    edges: list[tuple[str, object, "Node"]] = field(default_factory=list, repr=False)

    def __getitem__(self, name: object) -> "Node":
        (target,) = {target for _, edge_name, target in self.edges if edge_name == name}
        return target

    def edge_types(self) -> dict[object, str]:
        return {name: edge_type for edge_type, name, _ in self.edges}


def read_nodes(path: Path) -> list[Node]:
    data = json.loads(path.read_text("ascii"))
    assert list(data) == ["snapshot", "nodes", "edges", "locations", "strings"]
    header, strings = data["snapshot"], data["strings"]
    rows = list(zip(*[iter(data["nodes"])] * 5))
    edges = list(zip(*[iter(data["edges"])] * 3))
    assert header["node_count"] == len(rows) and header["edge_count"] == len(edges) == sum(row[4] for row in rows)
    nodes = [Node(header["meta"]["node_types"][0][row[0]], strings[row[1]], row[2], row[3]) for row in rows]
    assert len({node.id for node in nodes}) == len(nodes) and all(node.id % 2 == 1 for node in nodes)
    remaining = iter(edges)
    for node, row in zip(nodes, rows):
        for _, (type_number, name, offset) in zip(range(row[4]), remaining):
            edge_type = header["meta"]["edge_types"][0][type_number]
            node.edges.append((edge_type, name if edge_type == "element" else strings[name], nodes[offset // 5]))
    for offset, _, line, _ in zip(*[iter(data["locations"])] * 4):
        nodes[offset // 5].line = line + 1

    retained, pending = {nodes[0]}, [nodes[0]]
    while pending:
        targets = {target for edge_type, _, target in pending.pop().edges if edge_type != "weak"} - retained
        retained |= targets
        pending += targets
    assert len(retained) == len(nodes), "every node needs a retainer"
    return nodes


@needs_profiler
class HeapSnapshot(CommandTest):
    def take(self, script: str, output: str = "") -> list[Node]:
        self.write("app.lua", SNAPSHOT + script)
        self.assertEqual(self.tycho("app.lua"), Result(output))
        return read_nodes(self.folder / "out.heapsnapshot")

    def test_edges_are_named_as_the_program_names_them(self) -> None:
        root = self.take("""
            local hidden = {}
            world = {players = {{name = 'Ada'}}, callback = function() return hidden end, file = io.tmpfile()}
            world.task = coroutine.create(function(job, ...) local step = {} coroutine.yield(step, job) end)
            coroutine.resume(world.task, 'a job', {'extra'})
            debug.getregistry().anchor = world
            snapshot()""")[0]
        world = root["_G"]["world"]
        self.assertEqual((world["players"][1]["name"].type, world["players"][1]["name"].name), ("string", "Ada"))
        self.assertEqual(world["players"].edge_types(), {1: "element"})
        self.assertIs(root["registry"]["anchor"], world)
        self.assertIs(world["callback"]["hidden"], root["main thread"]["hidden"])
        self.assertEqual(world["callback"].edge_types()["hidden"], "context")
        self.assertEqual((world["callback"].type, world["callback"].name, world["callback"].line),
                         ("closure", "callback", 4))
        task = world["task"]
        self.assertEqual((task.name, task["job"].name, task["step"].name, task["..."][1].name),
                         ("coroutine in create() callback app.lua:5", "a job", "table", "extra"))
        self.assertIn("create() callback app.lua:5", [target.name for _, _, target in task.edges])
        self.assertEqual(world["file"].name, "FILE*")

    def test_any_key_and_any_bytes(self) -> None:
        table = self.take(r"""
            key = {}
            t = {[-1] = 'a', [1.5] = 'b', [true] = 'c', [key] = 'd', [1 << 40] = 'e', [0] = 'f', ['"\0\xff'] = 'g',
                 long = ('é'):rep(100000)}
            snapshot()""")[0]["_G"]
        names = ["[-1]", "[1.5]", "[true]", f"[table @{table['key'].id}]", f"[{1 << 40}]", 0, '"\0\ufffd']
        self.assertEqual("".join(table["t"][name].name for name in names), "abcdefg")
        self.assertEqual(table["t"]["long"].name, "é" * 512)
        self.assertAlmostEqual(table["t"]["long"].size, 200000, delta=64)

    def test_tables_are_named_after_their_classes(self) -> None:
        made = self.take("""
            local Base = {name = 'a default'} Base.__index = Base
            function Base:describe() end
            local Player = setmetatable({describe = Base.describe}, Base) Player.__index = Player
            function Player:jump() end
            local Queue = {} function Queue.push() end
            local function trap() error 'Lua code ran' end
            made = {setmetatable({}, {__name = 'Named'}), setmetatable({}, Base), setmetatable({}, Player),
                    setmetatable({}, {__index = Queue}), setmetatable({}, {_name = 'List'}),
                    setmetatable({}, {__index = {name = 'Plain'}}), setmetatable({}, {__name = 42}),
                    setmetatable({}, {__index = trap, __pairs = trap, __tostring = trap, __len = trap})}
            snapshot()""")[0]["_G"]["made"]
        self.assertEqual([made[index].name for index in range(1, 9)],
                         ["Named", "Base", "Player", "Queue", "List", "Plain", "table", "table"])

    def names_of(self, script: str) -> Counter[str]:
        made = self.take(f"made = {{}} local function add(t) made[#made + 1] = t end {script} snapshot()")
        return Counter(target.name for _, _, target in made[0]["_G"]["made"].edges)

    def test_plain_tables_are_named_after_their_keys_in_the_usual_order(self) -> None:
        self.assertEqual(self.names_of("""
            add {path = 1, headers = 1, method = 1}
            for i = 1, 5 do add {method = 'GET', path = '/', headers = {}} end
            local emptied = {method = 1, body = 1, path = 1, headers = 1} emptied.body = nil add(emptied)
            local hash = {[0.5] = 1, headers = 1, method = 1, path = 1} hash[0.5] = nil add(hash)
            for i = 1, 2 do
                add {method = 1, path = 1, headers = 1, body = 1}
                add(setmetatable({host = 1, ['user-agent'] = 1}, {}))
                add(setmetatable({host = 1, port = 1}, {__name = 'Address'}))
            end"""), {"{method, path, headers}": 8, "{method, path, headers, body}": 2, "{host, user-agent}": 2,
                      "Address": 2})

    def test_arrays_and_dictionaries_share_one_name(self) -> None:
        self.assertEqual(self.names_of("""
            for i = 1, 20000 do add {['user' .. i] = 1} end
            for i = 1, 3 do
                local large = {} for key = 1, 100 do large['key' .. key] = 1 end
                add(large) add {1, 2} add {} add {['/a path'] = 1} add {[true] = 1, x = 1} add {[('k'):rep(99)] = 1}
                add {x = 1, y = 2}
            end"""), {"table": 20018, "{x, y}": 3})

    def test_optional_keys_and_many_keys_make_few_and_short_names(self) -> None:
        names = self.names_of("""
            for i = 0, 19999 do
                local record = {id = 1, title = 1}
                for bit = 0, 14 do record['option' .. bit] = i >> bit & 1 == 1 or nil end
                add(record)
            end
            for i = 1, 2 do
                local wide = {} for key = 10, 59 do wide['column' .. key] = 1 end add(wide)
            end""")
        columns = ", ".join(f"column{key}" for key in range(10, 18))
        self.assertEqual(names, {"{id, title, …}": 20000, f"{{{columns}, …}}": 2})
        self.assertLessEqual(len(self.names_of("for i = 1, 3000 do add {['word' .. i % 1000] = 1} end")), 257)

    def test_a_suspended_coroutine_is_named_after_where_it_waits(self) -> None:
        names = self.names_of("""
            local function await() coroutine.yield() end
            local function pay() pcall(await) end
            local function recurse(n) if n > 0 then recurse(n - 1) else await() end end
            for _, body in ipairs {pay, pay, recurse, error} do
                add(coroutine.create(body)) coroutine.resume(made[#made], 9)
            end
            add(coroutine.create(pay))""")
        self.assertEqual(names, {"coroutine in await app.lua:3 < pay app.lua:4": 2, "coroutine": 2,
                                 "coroutine in await app.lua:3" + " < recurse app.lua:5" * 3: 1})

    def test_weak_edges_are_marked_and_garbage_is_left_out_untouched(self) -> None:
        nodes = self.take("""
            collectgarbage 'stop'
            held = {}
            local function fill()
                local Garbage = {__name = 'Garbage', __gc = function() finalized = true end}
                values = setmetatable({held = held, text = 'strong', gone = setmetatable({}, Garbage)}, {__mode = 'v'})
                keys = setmetatable({[held] = {'value'}, [setmetatable({}, Garbage)] = held}, {__mode = 'k'})
            end
            fill()
            snapshot()
            print(finalized, values.gone ~= nil)""", "nil\ttrue\n")
        names = nodes[0]["_G"]
        types = names["values"].edge_types()
        self.assertEqual((types["held"], types["text"], "gone" in types), ("weak", "property", False))
        entry = f"[table @{names['held'].id}]"
        self.assertEqual(names["keys"].edge_types(), {entry: "weak", "(key)": "weak", "(metatable)": "internal"})
        self.assertIs(names["held"]["(its value in a table with weak keys)"], names["keys"][entry])
        self.assertNotIn("Garbage", [node.name for node in nodes if node.type == "object"])

    def test_ids_stay_with_objects_and_not_with_addresses(self) -> None:
        second = self.take("""
            kept, replaced = {}, {}
            for i = 1, 300 do kept[i], replaced[i] = {}, {} end
            snapshot 'first.heapsnapshot'
            for i = 1, 300 do replaced[i] = false end
            collectgarbage()
            for i = 1, 300 do replaced[i] = {} end
            snapshot()""")[0]["_G"]
        first = read_nodes(self.folder / "first.heapsnapshot")
        highest = max(node.id for node in first)
        for index in range(1, 301):
            self.assertEqual(second["kept"][index].id, first[0]["_G"]["kept"][index].id)
            self.assertGreater(second["replaced"][index].id, highest)

    def test_sizes_add_up_to_the_collectors_count(self) -> None:
        self.write("app.lua", SNAPSHOT + """
            kept = {} for i = 1, 300 do kept[i] = {tostring(i), function() return i end} end
            snapshot() collectgarbage() collectgarbage() collectgarbage 'stop'
            local count = collectgarbage 'count' snapshot() print(count * 1024)""")
        counted = float(self.tycho("app.lua").output)
        self.assertEqual(sum(node.size for node in read_nodes(self.folder / "out.heapsnapshot")), counted)

    def test_an_objects_size_includes_its_external_memory(self) -> None:
        names = self.take("""
            local profiler, Sound = require 'tycho.profiler', {}
            profiler.set_class_external_size(Sound, 5000000)
            texture, sound, huge = io.tmpfile(), setmetatable({}, Sound), {}
            profiler.set_external_size(texture, 100000000)
            profiler.set_external_size(huge, 1 << 36)
            snapshot()""")[0]["_G"]
        self.assertAlmostEqual(names["texture"].size, 100000000, delta=200)
        self.assertAlmostEqual(names["sound"].size, 5000000, delta=200)
        self.assertEqual(names["huge"].size, 2**32 - 1)

    def test_a_signal_takes_one_of_an_endless_loop(self) -> None:
        self.write("app.lua", "local cache = {'kept'} print 'ready' io.stdout:flush() while cache do end")
        process = self.start("--heapsnapshot-signal=SIGUSR2", "--diagnostic-dir=dumps", "app.lua")
        self.expect_line(process, "ready")
        for ordinal in ("001", "002"):
            process.send_signal(signal.SIGUSR2)
            pattern = f"dumps/Heap.*.{process.pid}.0.{ordinal}.heapsnapshot"
            wait_until(lambda: list(self.folder.glob(pattern)))
            (path,) = self.folder.glob(pattern)
            self.assertEqual(read_nodes(path)[0]["main thread"]["cache"][1].name, "kept")
        self.assertIsNone(process.poll())
