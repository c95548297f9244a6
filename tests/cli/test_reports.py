"""What the text reports rank first, and how they say whose they are."""
import json
import re

from command import CommandTest, needs_profiler

# Each call of `sample` is one tick, in a C function, and there are no others.
SAMPLED = """
local profiler = require "tycho.profiler"
sample = profiler.collect_sample
profiler.start { interval_us = 1e9 }
dofile "app.lua"
local profile = profiler.stop()
profile:save "cpu.json"
io.write(profile:report(10))
"""


def read_lines(report: str, heading: str) -> list[tuple[int, float]]:
    """The line numbers in a section, with their percentages."""
    section = report.partition(f"\n{heading}\n")[2].partition("\n\n")[0]
    return [(int(line), float(share)) for share, line in re.findall(r"(?m)^ *([\d.]+)%.* app.lua:(\d+)", section)]


@needs_profiler
class Rankings(CommandTest):
    def report(self, flag: str, script: str, *flags: str) -> str:
        self.write("app.lua", script)
        result = self.tycho(flag, *flags, "app.lua")
        self.assertEqual(result.status, 0, result.errors)
        return result.errors

    def test_a_line_counts_the_c_functions_that_it_calls(self) -> None:
        report = self.report("--cpu-top", """local text = ("ab cd "):rep(1e4)
            local function swap() return text:gsub("(%w+) (%w+)", "%2 %1") end
            repeat swap()
                local _ = text:sub(1, 2)
            until os.clock() > 0.3""")
        line, share = read_lines(report, "Hottest lines")[0]
        self.assertEqual(line, 2, report)
        self.assertGreater(share, 50, report)

    def test_c_time_goes_to_the_nearest_lua_line_only(self) -> None:
        self.write("app.lua", """local function inner() pcall(pcall, sample) end
            for _ = 1, 3 do pcall(inner) end
            pcall(sample)
            pcall(sample)""")
        self.assertEqual(self.tycho("-e", SAMPLED).errors, "")
        nodes = json.loads((self.folder / "cpu.json").read_text())["nodes"]
        self.assertCountEqual([node["callerTicks"] for node in nodes if node["hitCount"] > 0],
                              [[{"line": 1, "ticks": 3}], [{"line": 3, "ticks": 1}, {"line": 4, "ticks": 1}]])

    def test_waiting_does_not_make_a_line_hot(self) -> None:
        report = self.report("--cpu-top", """os.execute "sleep 1"
            repeat for _ = 1, 1e5 do end until os.clock() > 0.2""")
        self.assertEqual(read_lines(report, "Hottest lines")[0][0], 2, report)

    def test_the_lines_flag_splits_nodes_by_calling_line(self) -> None:
        script = """local function job(stop) repeat for _ = 1, 1e5 do end until os.clock() > stop end
            job(os.clock() + 0.1)
            job(os.clock() + 0.1)"""
        for flags, lines in (((), [None]), (("--cpu-prof-lines",), [2, 3])):
            self.report("--cpu-prof", script, "--cpu-prof-name=cpu.json", *flags)
            nodes = json.loads((self.folder / "cpu.json").read_text())["nodes"]
            self.assertEqual([node.get("callingLine") for node in nodes if node["callFrame"]["functionName"] == "job"],
                             lines)
        self.report("--cpu-prof", script, "--cpu-prof-name=cpu.folded", "--cpu-prof-lines")
        for line in (2, 3):
            self.assertIn(f"(main chunk) app.lua:{line};job app.lua:1 ", (self.folder / "cpu.folded").read_text())

    def test_heap_top_sums_a_line_over_its_callers_before_it_lists_stacks(self) -> None:
        callers = "".join(f"kept[{index}] = make()\n" for index in range(12))
        report = self.report("--heap-top=2", "local function make() local s = ('x'):rep(1 << 18) return s end\n"
                             "kept = { whole = ('y'):rep(1 << 20) }\n" + callers, "--heap-prof-interval=1")
        [(first, larger), (second, smaller)] = read_lines(report, "Largest lines")
        self.assertEqual((first, second), (1, 2), report)
        self.assertAlmostEqual(larger / smaller, 3, delta=0.1)
        self.assertRegex(report, r"(?s)\nLargest lines\n.*\nLargest stacks\n  #1  1.0 MiB live .*? app.lua:2 ")

    def test_the_cache_section_lists_hot_lines_and_says_what_to_change(self) -> None:
        script = """local items = {}
            for i = 1, 40 do items[i] = load(CONSTRUCTOR)() end
            for _, item in ipairs(items) do local _ = item.x end
            repeat for _ = 1, 1e3 do for i = 1, 40 do
                local item = items[i] local _ = item.x + item.x + item.x + item.x
            end end until os.clock() > 0.3"""
        report = self.report("--cpu-top", script.replace("CONSTRUCTOR", "('return { k%d = 0, x = 1 }'):format(i)"))
        self.assertEqual([line for line, _ in read_lines(report, "Lines that defeated the inline caches")], [5], report)
        self.assertIn("the same keys in the same order", report)
        advised = "('return { a = %s, b = %s, x = 1 }'):format(i % 2 == 0 or nil, i % 2 == 1 or nil)"
        self.assertNotIn("caches", self.report("--cpu-top", script.replace("CONSTRUCTOR", advised)))


@needs_profiler
class Owners(CommandTest):
    def test_each_state_says_which_it_is(self) -> None:
        shot = "require 'tycho.profiler'.stackshot()"
        self.write("first.lua", shot)
        self.write("second.lua", shot)
        errors = self.host("--cpu-top --heap-top --preload-modules", "dofile 'first.lua'", "dofile 'second.lua'").errors
        owners = [sorted(set(re.findall(rf"{start}.* (\w+.lua), process \d+, state (\d+)\n", errors)))
                  for start in ("CPU profile", "Heap profile", "Stack shot")]
        # The states start on two threads, in either order.
        self.assertIn(owners, [[[("first.lua", a), ("second.lua", b)]] * 3 for a, b in zip("01", "10")], errors)

    def test_each_process_says_which_it_is(self) -> None:
        self.write("app.lua", "")
        process = self.start("--cpu-top", "app.lua")
        self.assertIn(f"; from app.lua, process {process.pid}, state 0\n", process.communicate()[1])

    def test_traces_of_two_states_have_their_own_tracks(self) -> None:
        trace = "local t = require 'tycho.profiler'.tracer() t:begin_frame() t:end_frame() t:save '%s' t:save '%s'"
        self.host("--preload-modules", trace % ("a.json", "a.txt"), trace % ("b.json", "b.txt"))
        traces = {name: json.loads((self.folder / f"{name}.json").read_text()) for name in "ab"}
        tracks = {name: {event["tid"] for event in traces[name]["traceEvents"]} for name in traces}
        self.assertCountEqual(tracks.values(), [{1}, {2}])
        later = "a" if tracks["a"] == {2} else "b"
        self.assertRegex((self.folder / f"{later}.txt").read_text(), r"\ATraced in \w+, process \d+, state 1\n")
