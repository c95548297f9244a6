"""The files that profiles and traces are saved as, read back by parsers that are not ours."""
import json
import re
import subprocess
import xml.etree.ElementTree as ElementTree
from typing import Any, Iterator

from command import CommandTest, needs_profiler

SVG = "{http://www.w3.org/2000/svg}"

# Records `work` in every way at once, and saves every format.
RECORD = """
local profiler = require "tycho.profiler"
function record(work, label)
    local trace = profiler.tracer()
    profiler.start(label, { interval_us = 1e9, max_depth = 4096 })
    profiler.start_heap(label, { interval_bytes = 1, max_depth = 4096 })
    profiler.set_tag(label)
    trace:begin_frame(label)
    trace:annotate(label)
    work(profiler.collect_sample)
    trace:end_frame()
    local heap, cpu = profiler.stop_heap(), profiler.stop()
    for _, extension in ipairs { "data", "pprof", "folded", "svg", "txt" } do
        cpu:save("cpu." .. extension)
        heap:save("heap." .. extension)
    end
    trace:save("trace.json")
    trace:save("trace.txt")
end
"""

COMMA_LOCALE = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'


def walk(head: Any) -> Iterator[Any]:
    waiting = [head]
    while waiting:
        yield (node := waiting.pop())
        waiting += node["children"]


@needs_profiler
class Formats(CommandTest):
    def record(self, script: str, **variables: str) -> None:
        self.write("app.lua", script)
        result = self.tycho("-e", RECORD, "app.lua", **variables)
        self.assertEqual((result.errors, result.status), ("", 0))

    def read(self, name: str) -> str:
        return (self.folder / name).read_bytes().decode("utf-8")

    def boxes(self, name: str) -> list[str]:
        return [title.text or "" for title in ElementTree.parse(self.folder / name).iter(SVG + "title")]

    def test_every_format_tells_the_same_story(self) -> None:
        self.record("local function fill(sample)\n  kept = ('x'):rep(1 << 20) sample() sample()\nend record(fill, 'a')")
        cpu = json.loads(self.read("cpu.data"))
        frame = next(node["callFrame"] for node in cpu["nodes"] if node["callFrame"]["functionName"] == "fill")
        self.assertEqual((frame["url"], frame["lineNumber"]), (str(self.folder.resolve() / "app.lua"), 0))
        self.assertEqual((len(cpu["samples"]), sum(node["hitCount"] for node in cpu["nodes"])), (2, 2))
        self.assertRegex(self.read("cpu.folded"), r"\A\(main chunk\) app.lua:1;record [^;]*;fill app.lua:1\b.* 2\n\Z")

        heap = json.loads(self.read("heap.data"))
        largest = max(walk(heap["head"]), key=lambda node: int(node["selfSize"]))
        self.assertEqual((largest["callFrame"]["functionName"], largest["isBuiltin"]), ("string.rep", True))
        self.assertAlmostEqual(largest["selfSize"], 1 << 20, delta=10000)
        self.assertEqual(sum(sample["size"] for sample in heap["samples"] if sample["nodeId"] == largest["id"]),
                         largest["selfSize"])
        self.assertIn(f";fill app.lua:1;string.rep {largest['selfSize']}\n", self.read("heap.folded"))
        self.assertRegex("|".join(self.boxes("heap.svg")), r"\|fill app.lua:1\n1.0 MiB \(\S+%\), self 0 B")
        self.assertIn("fill app.lua:2   kept = ('x'):rep(1 << 20) sample() sample()\n", self.read("heap.txt"))

        events = [event for event in json.loads(self.read("trace.json"))["traceEvents"] if event["ph"] == "X"]
        self.assertEqual([event["name"] for event in events[:3]], ["a", "fill", "string.rep"])
        self.assertEqual(events[0]["args"]["annotations"], ["a"])
        for outer, inner in zip(events[:2], events[1:]):
            self.assertLessEqual(outer["ts"], inner["ts"])
            self.assertLessEqual(inner["ts"] + inner["dur"], outer["ts"] + outer["dur"] + 0.01)

    def test_awkward_names_stay_text(self) -> None:
        self.record(r"""
            local awkward = "q\"\\;<script>&]]>\n\27[2J\255é"
            local source = ("return { [%q] = function(sample) kept = ('x'):rep(1e5) sample() end }"):format(awkward)
            record(load(source, "=" .. awkward)()[awkward], awkward)""")
        for name in ("cpu.data", "heap.data", "trace.json"):
            self.assertIn(json.dumps('q"\\;<script>&]]>\n\x1b[2J\ufffdé'),
                          json.dumps(json.loads(self.read(name))), name)
        shown = 'q"\\;<script>&]]>\ufffd\ufffd[2J\ufffdé'
        for name in ("cpu.txt", "heap.txt", "trace.txt", "cpu.folded", "heap.folded"):
            self.assertNotRegex(self.read(name), r"[\x00-\x09\x0b-\x1f]", name)
        self.assertIn(shown, self.read("heap.txt"))
        self.assertIn(shown, self.read("trace.txt"))
        self.assertIn(shown.replace(";", ",") + ":2;", self.read("heap.folded"))
        self.assertIn(shown.encode(), (self.folder / "heap.pprof").read_bytes())
        self.assertIn(shown, "".join(self.boxes("heap.svg")))
        self.assertEqual(len(list(ElementTree.parse(self.folder / "heap.svg").iter(SVG + "script"))), 1)

    def test_an_empty_recording_makes_valid_files(self) -> None:
        self.record("record(function() end, '')")
        cpu = json.loads(self.read("cpu.data"))
        self.assertEqual(([node["callFrame"]["functionName"] for node in cpu["nodes"]], cpu["samples"]),
                         (["(root)"], []))
        self.assertEqual((self.read("cpu.folded"), self.boxes("cpu.svg")), ("", []))
        self.assertRegex(self.read("cpu.txt"), r"\ACPU profile: 0 ns, 0 samples, .*\n\Z")

    def test_a_deep_stack_is_written_without_recursion_or_a_square_of_spaces(self) -> None:
        self.record("""
            local function dive(n, sample)
                if n == 0 then kept = ('x'):rep(1e6) sample() else dive(n - 1, sample) end
            end
            record(function(sample) dive(4000, sample) end, 'deep')""")
        self.assertEqual(self.read("cpu.folded").count("dive"), 4001)
        self.assertEqual(self.read("heap.data").count('"dive"'), 4001)
        dives = [box for box in self.boxes("heap.svg") if box.startswith("dive")]
        self.assertRegex("|".join(dives), r"\Adive app.lua:2\n[^|]*, recursive to depth 4001\Z")
        self.assertIn("[depth 4000] dive", self.read("trace.txt"))
        self.assertLess(len(self.read("trace.txt")), 1_000_000)

    def test_files_say_what_they_hold(self) -> None:
        self.record("record(function(sample)\n  kept = ('x'):rep(1 << 20)\n  sample()\nend, 'a')")
        self.assertEqual(self.read("heap.folded").splitlines()[0], "(tycho kind=live unit=bytes interval=1) 0")
        heap, cpu = json.loads(self.read("heap.data")), json.loads(self.read("cpu.data"))
        self.assertEqual([(file["tycho"]["kind"], file["tycho"]["interval"]) for file in (heap, cpu)],
                         [("live", 1), ("cpu", 10**12)])
        largest = max(walk(heap["head"]), key=lambda node: int(node["selfSize"]))
        cost, = largest["costs"]
        self.assertEqual((largest["frameKind"], cost["values"][2:], cost["callerLine"], cost["tag"]),
                         ("c", [1, largest["selfSize"]], 2, "a"))
        self.assertEqual(cost["callerLines"], [2, 10, 1])

    def test_a_decimal_comma_changes_no_file(self) -> None:
        self.write("comma.source", COMMA_LOCALE)
        subprocess.run(["localedef", "--force", "-i", "comma.source", "./comma"], cwd=self.folder, check=False,
                       capture_output=True)
        if not (self.folder / "comma/LC_NUMERIC").exists():
            self.skipTest("localedef needs the locales package")
        self.record("""
            assert(os.setlocale("comma", "numeric") and ("%.1f"):format(0.5) == "0,5")
            record(function(sample) kept = ('x'):rep(1e6) sample() end, 'a')""", LOCPATH=str(self.folder))
        json.loads(self.read("trace.json"))
        for name in ("cpu.txt", "heap.txt", "trace.txt", "trace.json", "heap.svg"):
            self.assertNotRegex(re.sub(r"hsl\(.*?\)", "", self.read(name)), r"\d,\d", name)
            self.assertRegex(self.read(name), r"\d\.\d", name)

    def test_top_quotes_the_hot_line_whatever_ends_the_lines(self) -> None:
        for ending in ("\n", "\r\n", "\r"):
            lines = ["local x, deadline = 0, os.clock() + 0.1", "", "repeat", "\tfor i = 1, 1e6 do x = x % i + 3 end ",
                     "until os.clock() > deadline"]
            (self.folder / "app.lua").write_bytes(ending.join(lines).encode())
            self.assertRegex(self.tycho("--cpu-top=1", "app.lua").errors,
                             r"Hottest lines\n.*\(main chunk\)  app.lua:4  for i = 1, 1e6 do x = x % i \+ 3 end\n")

    def test_top_does_not_quote_a_file_that_has_changed(self) -> None:
        self.write("app.lua", """for _, margin in ipairs { "", "-- moved\\n-- down\\n" } do
            io.open("m.lua", "w"):write(margin, "local function spin() local stop = os.clock() + 0.05\\n",
                "repeat for _ = 1, 1e5 do end until os.clock() > stop end spin()"):close()
            dofile "m.lua"
            local stop = os.clock() + 0.02 repeat until os.clock() > stop
        end""")
        report = self.tycho("--cpu-top", "app.lua").errors.partition("Hottest lines")[2]
        self.assertRegex(report, r"m.lua:2 *\n")
        self.assertRegex(report, r"m.lua:4 +repeat for")
