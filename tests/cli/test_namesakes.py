"""Functions that share a name have a row each in every format, under names that two checkouts agree on."""
import json
import re
import shutil
import subprocess
import unittest
import xml.etree.ElementTree as ElementTree
from typing import Any

from command import TIMEOUT_SECONDS, CommandTest, needs_profiler

# Gives each function that `app.lua` returns one sample and one large allocation, and saves every format.
RECORD = """
local profiler = require "tycho.profiler"
local trace, kept = profiler.tracer(), {}
local jobs = dofile "app.lua"
sample, keep = profiler.collect_sample, kept
profiler.start { interval_us = 1e9, plain_names = os.getenv "PLAIN" ~= nil }
profiler.start_heap { interval_bytes = 1 }
trace:begin_frame()
for _, job in ipairs(jobs) do job() end
trace:end_frame()
local heap, cpu = profiler.stop_heap(), profiler.stop()
for _, extension in ipairs { "json", "pprof", "folded", "svg", "txt" } do
    cpu:save("cpu." .. extension)
    heap:save("heap." .. extension)
end
trace:save "trace.json"
trace:save "trace.txt"
"""
JOB = "function() sample() keep[#keep + 1] = ('x'):rep(1 << 20) end"
MODULE = f"local M = {{}}\nM.run = {JOB}\nreturn M\n"
needs_go = unittest.skipUnless(shutil.which("go"), "needs Go")


def visitors(*kinds: str) -> str:
    fields = "".join(f"  {kind} = {{ after = {JOB} }},\n" for kind in kinds)
    return f"local all = {{\n{fields}}}\nreturn {{ {', '.join(f'all.{kind}.after' for kind in kinds)} }}\n"


def group_as_devtools(frame: Any) -> str:
    return "{functionName}@{scriptId}:{lineNumber}:{columnNumber}".format(**frame)


@needs_profiler
class Namesakes(CommandTest):
    def record(self, files: dict[str, str], checkout: str = ".", **variables: str) -> None:
        for name, text in files.items():
            (self.folder / checkout / name).parent.mkdir(parents=True, exist_ok=True)
            self.write(f"{checkout}/{name}", text)
        top = self.folder
        self.folder = top / checkout
        result = self.tycho("-e", RECORD, **variables)
        self.folder = top
        self.assertEqual((result.errors, result.status), ("", 0))

    def read(self, name: str) -> str:
        return (self.folder / name).read_text()

    def pprof_rows(self, path: str, *flags: str) -> list[str]:
        """The names in -top that have bytes or samples under them, without the callers and callees of the jobs."""
        top = subprocess.run(["go", "tool", "pprof", "-top", "-nodefraction=0", *flags, path], cwd=self.folder,
                             capture_output=True, encoding="utf-8", timeout=5 * TIMEOUT_SECONDS, check=True).stdout
        rows = re.findall(r"(?m)^ *\S+ +\S+% +\S+% +-?[1-9]\S* +\S+%  (.*)$", top)
        return sorted(row for row in rows if not re.match(r"\(main chunk\) \(command|string\.|tycho\.", row))

    def expect_rows(self, count: int) -> None:
        """Each job is the caller of one leaf, so there must be `count` different callers."""
        for name, leaf in (("cpu", "collect_sample"), ("heap", "string.rep")):
            stacks = [line.split(";") for line in self.read(f"{name}.folded").splitlines() if leaf in line]
            jobs = {stack[-2] for stack in stacks}
            self.assertEqual(len(jobs), count, jobs)
        titles = ElementTree.parse(self.folder / "heap.svg").iter("{http://www.w3.org/2000/svg}title")
        self.assertLessEqual(jobs, {(title.text or "").split("\n")[0] for title in titles})
        for report in ("heap.txt", "trace.txt"):
            self.assertEqual([job for job in jobs if job + "\n" not in self.read(report)], [], report)
        nodes = json.loads(self.read("cpu.json"))["nodes"]
        leaves = {node["id"] for node in nodes if node["hitCount"] > 0}
        callers = [node for node in nodes if leaves & set(node.get("children", []))]
        self.assertEqual(len({group_as_devtools(node["callFrame"]) for node in callers}), count)
        callers = json.loads(self.read("heap.json"))["head"]["children"][0]["children"]
        self.assertEqual(len({group_as_devtools(node["callFrame"]) for node in callers if node["children"]}), count)
        events = json.loads(self.read("trace.json"))["traceEvents"]
        self.assertEqual(len({event["name"] for event in events if event["cat"] == "lua"}), count)
        if shutil.which("go"):
            self.assertEqual(len(self.pprof_rows("cpu.pprof", "-sample_index=samples")), count)

    def test_many_fields_with_one_name(self) -> None:
        self.record({"app.lua": visitors(*(f"kind{number}" for number in range(79)))})
        self.expect_rows(79)

    def test_one_name_in_two_files_with_one_name(self) -> None:
        self.record({"a/init.lua": MODULE, "b/init.lua": MODULE, "app.lua": "return {require'a'.run, require'b'.run}"})
        self.expect_rows(2)

    def test_functions_on_one_line(self) -> None:
        self.record({"app.lua": f"local a, b = {{ {{ f = {JOB} }}, {{ f = {JOB} }} }} "
                                f"return {{ a[1].f, a[2].f, {JOB}, {JOB} }}"})
        self.expect_rows(4)

    def test_chunks_whose_texts_begin_alike(self) -> None:
        self.record({"app.lua": f"local text = [[return {JOB}]] return {{ load(text .. ';')(), load(text)() }}"})
        self.expect_rows(2)

    def test_stripped_chunks(self) -> None:
        self.record({"app.lua": f"""local function strip(text) return load(string.dump(load(text), true))() end
            return {{ strip [[return {JOB}]], strip [[return {JOB.replace("end", "return 1, 2 end")}]] }}"""})
        self.expect_rows(2)

    def test_dumped_chunks(self) -> None:
        self.record({"all.lua": visitors("a", "b", "c"), "app.lua": "return load(string.dump(loadfile 'all.lua'))()"})
        self.expect_rows(3)

    @needs_go
    def test_plain_names(self) -> None:
        self.record({"app.lua": f"local A, B = {{}}, {{}}\nA.run = {JOB}\nB.run = {JOB}\nreturn {{ A.run, B.run }}"},
                    PLAIN="1")
        self.assertEqual(len(self.pprof_rows("cpu.pprof", "-sample_index=samples")), 2)

    @needs_go
    def test_names_survive_moved_lines_another_folder_and_new_namesakes(self) -> None:
        files = {"a/init.lua": MODULE, "b/init.lua": MODULE, "util.lua": MODULE, "lib/util.lua": MODULE,
                 "lib/only.lua": MODULE, "all.lua": visitors("call", "index"),
                 "app.lua": f"""local jobs = require "all"
                     for _, name in ipairs {{ "a", "b", "util", "lib.util", "lib.only" }} do
                         jobs[#jobs + 1] = require(name).run
                     end
                     table.insert(jobs, {JOB})
                     table.insert(jobs, {JOB})
                     return jobs"""}
        self.record(files, "old")
        self.assertEqual(self.pprof_rows("old/cpu.pprof", "-sample_index=samples"), [
            "M.run a/init.lua", "M.run b/init.lua", "M.run lib/util.lua", "M.run only.lua", "M.run util.lua",
            "after (in call) all.lua", "after (in index) all.lua", "insert() callback #2 app.lua",
            "insert() callback app.lua"])
        files |= {"all.lua": visitors("added", "call", "index"), "app.lua": files["app.lua"].replace('"b", ', "")}
        self.record({name: "-- moved\n" + text for name, text in files.items()}, "else/where")
        self.assertEqual(self.pprof_rows("else/where/cpu.pprof", "-sample_index=samples", "-diff_base=old/cpu.pprof"),
                         ["M.run b/init.lua", "after (in added) all.lua"])

    @needs_go
    def test_a_name_does_not_depend_on_which_files_were_sampled(self) -> None:
        self.record({"a/util.lua": MODULE, "b/util.lua": MODULE,
                     "app.lua": "require 'b.util' return { require 'a.util'.run }"})
        self.assertEqual(self.pprof_rows("cpu.pprof", "-sample_index=samples"), ["M.run a/util.lua"])
