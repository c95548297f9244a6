"""What tycho-report says of heap snapshots."""
import json
import re
import subprocess
import unittest
from pathlib import Path
from typing import Any

from command import ENVIRONMENT, TIMEOUT_SECONDS, TYCHO, CommandTest, Result

REPORT = Path(TYCHO).with_name("tycho-report")
PRELUDE = """
    local function snapshot(name) require 'tycho.profiler'.snapshot((name or 'new') .. '.heapsnapshot') end
    local function text(i) return ('x'):rep(1000) .. i end
    local function fill(t, count) for i = #t + 1, #t + count do t[i] = text(i) end return t end
"""
SIZE = r"[-+]?[\d.]+ (?:B|KiB|MiB)"


def read_section(report: str, title: str) -> list[str]:
    """The rows of one table, without their columns of sizes."""
    lines = next((part for part in report.split("\n\n") if part.startswith(title)), "").splitlines()[2:]
    return [re.sub(rf"^ *(?:[\d.]+% +)?(?:{SIZE} +)+", "", line) for line in lines]


def find_holders(rows: list[str]) -> list[str]:
    return [row for row in rows if not row.startswith(("in ", "is also ", "(VM)"))]


@unittest.skipUnless(REPORT.exists(), "built without tycho-report")
class SnapshotTest(CommandTest):
    def report(self, *arguments: str) -> Result:
        process = subprocess.run([str(REPORT), *arguments], capture_output=True, encoding="utf-8", cwd=self.folder,
                                 env=ENVIRONMENT, timeout=TIMEOUT_SECONDS, check=False)
        return Result(process.stdout, process.stderr, process.returncode)

    def run_script(self, script: str) -> None:
        self.write("app.lua", PRELUDE + script)
        self.assertEqual(self.tycho("app.lua"), Result(""))

    def holders(self, script: str) -> list[str]:
        self.run_script(script + " snapshot()")
        return read_section(self.report("new.heapsnapshot").output, "Largest holders")

    def compare(self) -> tuple[list[str], list[str]]:
        output = self.report("--diff", "old.heapsnapshot", "new.heapsnapshot").output
        self.assertIn("Change: ", output)
        return read_section(output, "What grew"), read_section(output, "What shrank")


class Holders(SnapshotTest):
    def test_the_holder_is_the_table_with_the_entries_and_not_the_way_to_it(self) -> None:
        rows = self.holders("""
            local watchers = {}
            APP = {router = {watchers = watchers}}
            for i = 1, 500 do local job = {id = i, text = text(i)} watchers[i] = function() return job end end""")
        self.assertEqual(rows[:3], ["APP.router.watchers",
                                    "in APP.router.watchers[*] → upvalue job  500 × {id, text}",
                                    "in APP.router.watchers[*] → upvalue job.text  500 × (string)"])
        self.assertEqual([row for row in rows[3:] if "APP" in row], [])

    def test_each_kind_of_path(self) -> None:
        rows = self.holders(r"""
            local module = {cache = fill({}, 900)} package.loaded['my.module'] = module
            local kept = fill({}, 800) function uses_kept() return kept end
            do local hidden = fill({}, 700) function handler() return hidden end end
            task = coroutine.create(function() local buffer = fill({}, 600) coroutine.yield() return buffer end)
            coroutine.resume(task)
            debug.getregistry().anchor = fill({}, 500)
            proxy = setmetatable({}, {__index = fill({}, 400)})
            _G['end'] = {['a "key"\27\0'] = {[true] = {[2] = fill({}, 300)}}}
            key = {} weak = setmetatable({[key] = fill({}, 200)}, {__mode = 'k'})
            seen = setmetatable({kept, module.cache}, {__mode = 'v'})""")
        self.assertEqual(find_holders(rows)[:8], [
            'package.loaded["my.module"].cache', "local kept", "handler → upvalue hidden", "task → local buffer",
            "registry.anchor", "proxy → (metatable).__index", r'_G["end"]["a \"key\"\027\000"][true][2]',
            "key → (its value in a table with weak keys)"])

    def test_a_dictionary_is_one_holder_but_for_an_entry_that_stands_out(self) -> None:
        rows = self.holders("""
            users = {admin = {log = fill({}, 300)}}
            for i = 1, 40 do users['user' .. i] = {log = fill({}, 20)} end""")
        self.assertEqual(rows[:2], ["users (the rest)", "in users[*]  40 × {log}"])
        self.assertEqual(find_holders(rows)[1], "users.admin.log")

    def test_a_set_holds_its_keys(self) -> None:
        rows = self.holders("open = {} for i = 1, 500 do open[{text = text(i)}] = true end")
        self.assertEqual(rows[:2], ["open", "in open → (key)  500 × {text}"])

    def test_a_chain_is_one_holder(self) -> None:
        rows = self.holders("""
            queue = {} for i = 1, 2000 do queue.head = {next = queue.head, value = text(i)} end
            for i = 1, 20000 do nest = {nest} end""")
        self.assertEqual([row for row in find_holders(rows) if re.match("queue|nest", row)],
                         ["queue.head.next(…)  1998 × {next, value}", "nest[1][1][1]"])

    def test_a_list_that_is_linked_both_ways_is_one_holder_and_so_is_a_tree(self) -> None:
        self.run_script("""
            local function link(list, count)
                for i = 1, count do
                    local node = {prev = list.tail, text = text(i) .. count}
                    if list.tail then list.tail.next = node else list.head = node end
                    list.tail = node
                end
                return list
            end
            local function grow(depth)
                return depth > 0 and {left = grow(depth - 1), right = grow(depth - 1), text = text(depth)}
            end
            jobs, tree = link({}, 1000), grow(9)
            queues = {}
            for i = 1, 300 do queues.low = {next = queues.low, text = text(i)} end
            for i = 1, 200 do queues.high = {next = queues.high, text = text(i)} end
            snapshot 'old' link(jobs, 500) snapshot()""")
        output = self.report("old.heapsnapshot").output
        self.assertEqual([row.split()[0] for row in find_holders(read_section(output, "Largest holders"))[:4]],
                         ["jobs", "tree", "queues.low.next(…)", "queues.high.next(…)"])
        self.assertRegex(output, r"% +(1\.\d MiB) +\1  jobs\n")
        self.assertNotRegex(output, "such as (jobs|tree)")
        grew, shrank = self.compare()
        self.assertEqual((find_holders(grew), shrank), (["jobs"], []))

    def test_memory_with_two_holders_counts_once_and_is_retained_by_neither(self) -> None:
        self.run_script("""
            by_id, by_name = {}, {}
            for i = 1, 1000 do by_id[i] = {text = text(i)} by_name['name' .. i] = by_id[i] end snapshot()""")
        output = self.report("new.heapsnapshot").output
        self.assertRegex(output, r"retained\n +[89]\d\.\d% +1\.\d MiB +\d\d\.\d KiB  by_name\n")
        self.assertRegex(output, r"1\.\d MiB is also held from elsewhere, such as by_id\[\*\]\n")
        self.assertRegex(output, r"% +(1\d\.\d KiB) +\1  by_id\n")

    def test_coroutines_say_where_they_wait(self) -> None:
        rows = self.holders("""
            local function hang() coroutine.yield() end
            local function serve(request) hang() return request end
            tasks = {} for i = 1, 200 do tasks[i] = coroutine.create(serve) coroutine.resume(tasks[i], text(i)) end""")
        self.assertEqual(rows[:2], ["tasks", "in tasks[*]  200 × coroutine in hang app.lua:6 < serve app.lua:7"])

    def test_several_snapshots_are_reported_in_turn(self) -> None:
        self.run_script("snapshot 'old' kept = fill({}, 100) snapshot()")
        self.assertEqual(self.report("old.heapsnapshot", "new.heapsnapshot").output,
                         self.report("old.heapsnapshot").output + "\n" + self.report("new.heapsnapshot").output)


class Comparisons(SnapshotTest):
    BUS = """
        local bus = {listeners = {shutdown = {}}}
        large, freed = fill({}, 3000), fill({}, 50)
        local function serve(count)
            for i = 1, count do
                local request = {path = '/', body = text(i)}
                table.insert(bus.listeners.shutdown, function() return request end)
            end
        end
        """

    def check_leak_is_first(self) -> None:
        grew, shrank = self.compare()
        self.assertEqual(grew[:2], ["local bus.listeners.shutdown",
                                    "in local bus.listeners.shutdown[*] → upvalue request  +100 × {path, body}"])
        self.assertEqual(find_holders(shrank), ["freed"])

    def test_a_small_leak_in_a_large_heap_comes_first(self) -> None:
        self.run_script(self.BUS + "serve(20) snapshot 'old' serve(100) freed = nil snapshot()")
        self.check_leak_is_first()

    def test_it_does_between_two_processes_too(self) -> None:
        self.run_script(self.BUS + "serve(20) snapshot 'old'")
        self.run_script(self.BUS + "freed = nil serve(120) snapshot()")
        self.check_leak_is_first()

    def test_what_only_changes_hands_for_a_moment_or_is_replaced_has_not_grown(self) -> None:
        self.run_script("""
            app = {deep = {data = fill({}, 500)}, cache = {a = fill({}, 90), b = fill({}, 90)}, log = {}}
            current = app.deep.data
            snapshot 'old'
            current = nil
            app.cache.a, app.cache.b = nil, nil
            app.cache.c, app.cache.d = fill({}, 90), fill({}, 90)
            fill(app.log, 100)
            snapshot()""")
        grew, shrank = self.compare()
        self.assertEqual((find_holders(grew), find_holders(shrank)), (["app.log"], []))

    def test_what_moves_for_good_counts_where_it_went(self) -> None:
        self.run_script("""
            jobs = {pending = fill({}, 100), done = {}}
            snapshot 'old'
            table.move(jobs.pending, 1, 100, 1, jobs.done) jobs.pending = fill({}, 100)
            snapshot()""")
        grew, shrank = self.compare()
        self.assertEqual((find_holders(grew), find_holders(shrank)), (["jobs.done"], []))

    def test_the_gate_is_on_the_whole_heap(self) -> None:
        self.run_script("kept = fill({}, 1000) snapshot 'old' fill(kept, 200) snapshot()")
        for limit, names, status in (("10", "old new", 1), ("30", "old new", 0), ("0", "new old", 0),
                                     ("0", "old old", 0)):
            result = self.report("--diff", *(f"{name}.heapsnapshot" for name in names.split()), f"--fail-above={limit}")
            self.assertEqual(result.status, status, (limit, names))
        self.assertIn("No holder grew or shrank.", result.output)


def create_v8_snapshot() -> dict[str, Any]:
    """V8's layout. `global.key` holds a value through `global.map`, a WeakMap, and one node is unreachable."""
    pair = "1 / part of key (Key @7) -> value (Value @9) pair in WeakMap (table @5)"
    return {
        "snapshot": {"node_count": 6, "edge_count": 5, "meta": {
            "node_fields": ["name", "type", "id", "self_size", "edge_count", "trace_node_id", "detachedness"],
            "node_types": ["string", ["synthetic", "regexp", "object"], "number"],
            "edge_fields": ["type", "name_or_index", "to_node"],
            "edge_types": [["shortcut", "property", "internal"], "string_or_number", "node"]}},
        "nodes": [0, 0, 1, 0, 1, 0, 0, 1, 2, 3, 24, 2, 0, 0, 2, 2, 5, 1024, 1, 0, 0, 3, 2, 7, 2048, 1, 0, 0,
                  4, 2, 9, 8192, 0, 0, 0, 0, 1, 11, 512, 0, 0, 0],
        "edges": [0, 1, 7, 1, 5, 14, 1, 6, 21, 2, 7, 28, 2, 7, 28],
        "trace_tree": [1, [2, []]],
        "strings": ["", "global", "WeakMap", "Key", "Value", "map", "key", pair]}


class Files(SnapshotTest):
    def test_a_snapshot_of_the_last_release(self) -> None:
        result = self.report(str(Path(__file__).parent / "snapshots/last-release.heapsnapshot.gz"))
        self.assertEqual(read_section(result.output, "Largest holders")[:2],
                         ["APP.router.watchers", "in APP.router.watchers[*] → upvalue job.text  40 × (string)"])

    def test_the_layout_is_that_of_the_files_own_header(self) -> None:
        self.write("v8.heapsnapshot", json.dumps(create_v8_snapshot(), indent=1))
        output = self.report("v8.heapsnapshot").output
        self.assertRegex(output, r"2\.0 KiB +10\.0 KiB +1  Key\n")
        self.assertRegex(output, r"1\.0 KiB +1\.0 KiB +1  WeakMap\n")
        self.assertRegex(output, r"512 B +512 B  \(unreachable\)\n")

    def test_its_keys_may_come_in_any_order(self) -> None:
        snapshot = create_v8_snapshot()
        reports = set()
        for keys in (list(snapshot), sorted(snapshot), sorted(snapshot, reverse=True), ["nodes", *snapshot]):
            self.write("saved.json", json.dumps({key: snapshot[key] for key in keys}, indent=1))
            reports.add(self.report("saved.json").output)
        self.assertEqual(len(reports), 1)
        self.assertIn("WeakMap", reports.pop())
        for numbers, cause in ((snapshot["edges"][:-1], "fewer edges"), ([], "fewer edges"),
                               ([*snapshot["edges"], 1], "more edges")):
            self.write("saved.json", json.dumps(snapshot | {"edges": numbers}, sort_keys=True))
            self.assertIn(cause, self.report("saved.json").errors)

    def test_a_type_from_a_newer_engine_is_counted_with_a_warning(self) -> None:
        self.write("v8.heapsnapshot", json.dumps(create_v8_snapshot()).replace("regexp", "novel"))
        result = self.report("v8.heapsnapshot")
        self.assertRegex(result.output, r"512 B +1  \(other\)\n")
        self.assertIn('unknown type "novel"', result.errors)

    def test_damage_gets_one_line_that_names_it(self) -> None:
        whole = json.dumps(create_v8_snapshot())
        for old, new, cause in (
            (whole[400:], "", "cut short"),
            ('"node_count": 6', '"node_count": 7', "fewer nodes than its header counts"),
            ('"node_count": 6', '"node_count": 5', "more nodes than its header counts"),
            ('"node_count": 6', '"node_count": 999999999999', "the limit is"),
            ('"edge_count": 5', '"edge_count": 4', "node 3 has more edges than the header counts"),
            ('"self_size"', '"size"', 'node_fields lack "self_size"'),
            ('"nodes": [0, 0', '"nodes": [0, 3', "node 0 has an unknown type"),
            ('"nodes": [0', '"nodes": [8', "node 0 has a name that is not among the strings"),
            ('"edges": [0, 1, 7', '"edges": [0, 1, 8', "edge 0 leads to no node"),
            ('"edges": [0, 1, 7', '"edges": [0, 1, 42', "edge 0 leads to no node"),
            ('"edges": [0, 1', '"edges": [0, 8', "edge 0 has a name that is not among the strings"),
            ('"strings"', '"words"', 'no "strings"'),
            ('"trace_tree"', '"nodes"', '"nodes" twice'),
        ):
            self.write("bad.heapsnapshot", whole.replace(old, new))
            result = self.report("bad.heapsnapshot")
            self.assertEqual((result.status, result.output), (2, ""), cause)
            self.assertRegex(result.errors, rf"\Atycho-report: bad\.heapsnapshot: .*{re.escape(cause)}.*\n\Z")
