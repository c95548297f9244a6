"""tycho-report on profiles. saved/ has what the release d1e296a wrote for saved/app.lua, run as /tmp/app/app.lua; its
cpu.pprof as `go tool pprof -proto` saves it; and what DevTools' two panels saved."""
import gzip
import json
import os
import pty
import re
import subprocess
import unittest
from pathlib import Path
from typing import Any

from command import ENVIRONMENT, TIMEOUT_SECONDS, TYCHO, CommandTest, Result

REPORT = str(Path(TYCHO).with_name("tycho-report"))
SAVED = Path(__file__).parent / "saved"
DOCS = Path(__file__).parents[2] / "docs"
EXACT = "(tycho kind=allocated unit=bytes interval=1) 0\n"
PROGRAM = """\
local function pad(count)
  local items = {}
  for i = 1, count do items[i] = string.rep("x", 100) .. i end
  return items
end
local first = { run = function(count) return #pad(count) end }
local second = { run = function(count) local items = {} for i = 1, count do items[i] = {} end return items end }
kept = { pad(tonumber(arg[1] or 3000)), first.run(500), second.run(1000) }
for _ = 1, 300000 do kept.sum = math.sin(kept.sum or 1) end
"""


def node(id_: int, name: str, url: str = "", line: int = -1, **members: Any) -> dict[str, Any]:
    return {"id": id_, "callFrame": {"functionName": name, "url": url, "lineNumber": line}, **members}


def without_owner(report: str) -> str:
    return re.sub(r"; from .*", "", report)


@unittest.skipUnless(os.path.exists(REPORT), "built without tycho-report")
class ReportTest(CommandTest):
    def report(self, *arguments: object, piped: bytes = b"") -> Result:
        process = subprocess.run([REPORT, *map(str, arguments)], input=piped, capture_output=True, cwd=self.folder,
                                 env=ENVIRONMENT, timeout=TIMEOUT_SECONDS, check=False)
        return Result(process.stdout.decode(), process.stderr.decode(), process.returncode)

    def text(self, *arguments: object, piped: bytes = b"") -> str:
        result = self.report(*arguments, piped=piped)
        self.assertEqual((result.errors, result.status), ("", 0))
        return result.output

    def expect_refusal(self, pattern: str, *arguments: object, piped: bytes = b"") -> None:
        result = self.report(*arguments, piped=piped)
        self.assertEqual((result.output, result.status), ("", 2), result.errors)
        self.assertRegex(result.errors, rf"\Atycho-report: .*{pattern}.*\n\Z")

    def record_allocations(self, name: str, *arguments: str, script: str = "app.lua") -> str:
        result = self.tycho("--heap-prof", "--heap-prof-interval=1", "--heap-prof-allocated", "--heap-top",
                            f"--heap-prof-name={name}", script, *arguments)
        self.assertEqual(result.status, 0, result.errors)
        return result.errors


class ReadingTest(ReportTest):
    def test_a_cpu_profile_gives_the_report_that_its_run_printed(self) -> None:
        self.write("app.lua", PROGRAM)
        for name in ("a.cpuprofile", "a.pprof"):
            printed = self.tycho("--cpu-prof", f"--cpu-prof-name={name}", "--cpu-top=50", "app.lua").errors
            printed = printed.partition("\nMachine code ran ")[0]  # which files do not keep
            # Rows of equal weight may come in any order.
            self.assertCountEqual(without_owner(self.text(name, "--top=50")).splitlines(),
                                  without_owner(printed).splitlines())

    def test_a_heap_profile_gives_the_report_that_its_run_printed(self) -> None:
        self.write("app.lua", PROGRAM)
        for name in ("a.heapprofile", "a.pprof"):
            printed, read = without_owner(self.record_allocations(name)), without_owner(self.text(name))
            self.assertEqual(read.splitlines()[:6], printed.splitlines()[:6])
            self.assertEqual(read.splitlines()[-1].split(";")[0], printed.splitlines()[-1].split(";")[0])
            self.assertIn(" live, counted exactly", self.text(name, "--kind=live"))

    def test_the_last_release(self) -> None:
        rows = {"cpu.cpuprofile": r"98\.2% +215 ms +spin +\S*app\.lua:3",
                "cpu.folded": r"100\.0% +54 +spin +app\.lua:1",
                "cpu.pprof": r"100\.0% +309 ms +spin +app\.lua:3", "go.pb.gz": r"100\.0% +309 ms +spin +app\.lua:3",
                "heap.heapprofile": r"130\.0 KiB live \(100\.0%\)\n +hold \S*app\.lua:7",
                "heap.pprof": r"621\.4 KiB live \(95\.1%\), 581 allocations, 0 frees\n +hold app\.lua:9",
                "heap.folded": r"91\.0% +338916 +hold +app\.lua:7"}
        for name, row in rows.items():
            self.assertRegex(self.text(SAVED / name), row)
        self.assertIn("54 samples; each taken as 1 ms", self.text(SAVED / "cpu.folded", "--kind=cpu"))
        self.assertIn("331.0 KiB live (91.0%)", self.text(SAVED / "heap.folded", "--kind=live"))

    def test_what_devtools_saves(self) -> None:
        self.assertRegex(self.text(SAVED / "panel.cpuprofile.gz"), r"76\.0% +755 ms +spin +\S*app\.lua:3")
        self.assertRegex(self.text(SAVED / "panel.heapprofile"), r"202\.0 KiB +hold +\S*app\.lua:7")

    def test_a_trace_of_two_threads_in_pieces(self) -> None:
        def piece(thread: str, nodes: list[Any], samples: list[int], deltas: list[int]) -> dict[str, Any]:
            data = {"cpuProfile": {"nodes": nodes, "samples": samples}, "timeDeltas": deltas,
                    "lines": [7] * len(deltas)}
            return {"args": {"data": data}, "id": thread, "name": "ProfileChunk", "pid": 1}

        events = [piece("0x1", [node(1, "(root)"), node(2, "f", "file:///a%20b.js", 0, parent=1)], [2], [1000]),
                  {"name": "Other", "args": {"data": {"lines": "many", "nodes": 3}}},
                  piece("0x2", [node(1, "(root)"), node(2, "g", parent=1)], [2], [2000]),
                  piece("0x1", [], [2, 2], [-500, 2500])]
        report = self.text("-", piped=gzip.compress(json.dumps({"traceEvents": events}).encode()))
        self.assertRegex(report, r"5\.00 ms, 4 samples(?s:.*)40\.0% +2\.00 ms +g\n")
        self.assertRegex(report, r"60\.0% +3\.00 ms +f +/a b\.js:7")

    def test_thinned_samples_leave_the_counts_of_the_nodes(self) -> None:
        nodes = [node(3, "g", hitCount=10), node(1, "(root)", children=[2, 3]), node(2, "f", hitCount=30)]
        profile = {"nodes": nodes, "startTime": 0, "endTime": 40000, "samples": [3], "timeDeltas": [1000]}
        self.assertRegex(self.text("-", piped=json.dumps(profile).encode()), r"75\.0% +30\.0 ms +f\n")

    def test_spaces_in_names_and_paths(self) -> None:
        self.write("a.folded", '(main chunk) my app/a.lua:1;get("/a b") callback my app/a.lua:3;require "x" 1\n')
        self.text("a.folded", "--output=a.pprof")
        for name in ("a.folded", "a.pprof"):
            self.assertRegex(self.text(name), r' get\("/a b"\) callback  my app/a\.lua:3\n')

    def test_a_folded_name_with_spaces_ends_where_a_path_begins(self) -> None:
        labels = [("H.GET /a b", "my app/a.lua:4"), ("(anonymous)", "my app/a.lua:9"), ("on key up", "ui.lua:2"),
                  ("draw", "ui.lua:7"), ("two words", "/srv/my lib/b.lua:1"), ("f", "old lib/c.lua:1"),
                  ("x y", '[string "return a / b"]:1')]
        report = self.text("-", piped="".join(f"{name} {place} 1\n" for name, place in labels).encode())
        self.assertCountEqual(re.findall(r"% +1 +\S+% +1  (\S.*?)  +(\S.*:\d)\n", report), labels)

    def test_a_very_deep_heap_profile(self) -> None:
        opening = '{"callFrame":{"functionName":"f"},"selfSize":1024,"children":['
        profile = '{"head":' + opening * 50000 + "]}" * 50000 + "}"
        self.assertIn("48.8 MiB live", self.text("-", piped=profile.encode()))

    def test_the_content_decides_and_not_the_name(self) -> None:
        for name in ("cpu.cpuprofile", "cpu.pprof", "cpu.folded", "heap.heapprofile"):
            (self.folder / "wrong.pprof").write_bytes(gzip.compress((SAVED / name).read_bytes()))
            self.assertEqual(self.text("wrong.pprof"), self.text(SAVED / name))

    def test_text_as_editors_save_it(self) -> None:
        stacks = "main a.lua:1;f a.lua:2 3\n[unknown];g 1\n"
        for variant in ("\ufeff" + stacks, stacks.replace("\n", "\r\n"), stacks.replace("\n", " \n\n"), stacks.strip()):
            self.assertEqual(self.text("-", piped=variant.encode()), self.text("-", piped=stacks.encode()))
        pretty = "\ufeff" + json.dumps(json.loads((SAVED / "cpu.cpuprofile").read_text()), indent=2, sort_keys=True)
        self.assertEqual(self.text("-", piped=pretty.encode()), self.text(SAVED / "cpu.cpuprofile"))

    def test_a_file_that_is_cut_short_is_refused(self) -> None:
        self.write("app.lua", PROGRAM)
        self.record_allocations("new.pprof")
        for path in (SAVED / "cpu.cpuprofile", SAVED / "heap.pprof", SAVED / "go.pb.gz", self.folder / "new.pprof"):
            whole = path.read_bytes()
            for length in range(5, len(whole) - 20, len(whole) // 12):
                self.expect_refusal("stdin: .*cut short", "-", piped=whole[:length])

    def test_damage_is_named(self) -> None:
        def cpu(*nodes: Any, **members: Any) -> bytes:
            return json.dumps({"nodes": nodes, **members}).encode()

        cases = {b"": "empty", b"print(1)": "not a .cpuprofile", b'{"name": 1}': "not a .cpuprofile",
                 b"a;b 1\na;b -1\n": "line 2", b"a 1 2\nb 3 4\n": "two counts",
                 b"a 99999999999999999999\n": "too large", b"goroutine profile: total 3\n": "without debug=1",
                 "a 1\n".encode("utf-16"): "UTF-16", b'{"traceEvents": []}': "no CPU samples",
                 cpu(node(1, "f", children=[2]), node(2, "g", children=[1])): "circle",
                 cpu(node(1, "f"), node(1, "g")): "same id", cpu(node(1, "f", children=[2])): "lacks",
                 cpu(node(1, "f"), samples=[2], timeDeltas=[1]): "lacks", cpu(node(1, "f"), samples=[1]): "unequal",
                 cpu(node(1, "f", hitCount=-1)): "out of range", cpu({"id": 1}): "no callFrame"}
        for content, cause in cases.items():
            self.expect_refusal(f"stdin: .*{cause}", "-", piped=content)
        self.expect_refusal("absent.pprof: No such file", "absent.pprof")


class MergingTest(ReportTest):
    def test_a_folder_is_merged_whatever_else_it_holds(self) -> None:
        (self.folder / "runs/more").mkdir(parents=True)
        self.expect_refusal("runs: the folder has no", "runs")
        for name in ("a.folded", "more/b.folded", "notes.txt", ".hidden.folded"):
            self.write(f"runs/{name}", "main a.lua:1;f a.lua:2 3\n")
        for _ in range(2):
            self.assertEqual(self.text("--output=runs/all.folded", "runs"), "")
            self.assertEqual((self.folder / "runs/all.folded").read_text(), "main a.lua:1;f a.lua:2 6\n")

    def test_a_function_is_one_row_in_whichever_formats_it_comes(self) -> None:
        result = self.report(SAVED / "cpu.folded", SAVED / "cpu.pprof", SAVED / "cpu.cpuprofile")
        self.assertIn("214 samples; merged from 3 files", result.output)
        self.assertEqual(len(re.findall(r"spin .*app\.lua:1", result.output)), 1)
        self.assertRegex(result.errors, r"cpu\.folded: its counts have no unit")

    def test_files_of_one_name_in_different_folders_stay_apart(self) -> None:
        self.write("a.folded", "f /a/main.lua:1 3\n")
        self.write("b.folded", "f /b/main.lua:1 1\n")
        self.assertRegex(self.text("a.folded", "b.folded"), r"75\.0% +3 +f +/a/main\.lua:1\n.* /b/main\.lua:1\n")

    def test_kinds_do_not_mix_and_nothing_is_saved(self) -> None:
        for first, second in (("cpu.pprof", "heap.pprof"), ("cpu.pprof", "heap.folded")):
            self.expect_refusal(f"{second}: cannot mix kinds.*{first}", SAVED / first, SAVED / second, "--output=a.svg")
            self.expect_refusal("cannot mix kinds", "--diff", SAVED / first, SAVED / second)
        self.expect_refusal("cannot be saved", SAVED / "cpu.pprof", "--output=a.heapprofile")
        self.assertEqual(list(self.folder.iterdir()), [])
        self.write("a.heapsnapshot", '{"snapshot":{}}')
        self.expect_refusal("cannot mix kinds", SAVED / "cpu.cpuprofile", "a.heapsnapshot")
        self.expect_refusal("cannot mix kinds", "a.heapsnapshot", SAVED / "cpu.pprof", "--diff")

    def test_every_kind_survives_every_format(self) -> None:
        stacks = "main a.lua:1;f a.lua:2;string.rep 3000\nmain a.lua:1;ns::g(int, int) b.cpp:7 [native] 1000\n"
        for kind in ("cpu", "live", "allocated", "peak", "wait", "coroutines", "samples"):
            self.write("first.folded", stacks)
            devtools = "b.heapprofile" if kind in ("live", "allocated", "peak") else "b.cpuprofile"
            self.text("first.folded", f"--kind={kind}", "--output=a.pprof")
            self.text("a.pprof", f"--output={devtools}")
            self.text(devtools, "--output=c.folded")
            heading, _, rest = (self.folder / "c.folded").read_text().rpartition(") 0\n")
            self.assertEqual(rest, stacks)
            self.assertEqual(f"kind={kind} " in heading, kind not in ("cpu", "samples"))

    def test_one_function_and_one_source_file(self) -> None:
        self.assertRegex(self.text(SAVED / "cpu.pprof", "--function", "spin"), r"Callers\n.*\(main chunk\) app\.lua:1")
        self.assertEqual(self.text(SAVED / "cpu.pprof", "--function=spin app.lua:1"),
                         self.text(SAVED / "cpu.pprof", "--function=spin"))
        self.assertEqual(self.text(SAVED / "cpu.pprof", "--function=app.lua:3"),
                         self.text(SAVED / "cpu.pprof", "--function=spin"))
        self.expect_refusal("no function 'other.lua:3'", SAVED / "cpu.pprof", "--function=other.lua:3")
        self.expect_refusal("no function 'spi', but it has 'spin'", SAVED / "cpu.pprof", "--function=spi")
        self.assertRegex(self.text(SAVED / "cpu.cpuprofile", "--source", SAVED / "app.lua"), r"215 ms +3 +for i = 1")
        self.write("other.lua", "")
        self.expect_refusal("other.lua: the profile has no cost", SAVED / "cpu.pprof", "--source=other.lua")


class ComparingTest(ReportTest):
    def test_exact_counts_across_checkouts(self) -> None:
        (self.folder / "old").mkdir()
        (self.folder / "new").mkdir()
        self.write("old/app.lua", PROGRAM)
        lines = PROGRAM.splitlines(keepends=True)
        self.write("new/app.lua", "".join(["\n\n", *lines[:5], lines[6], lines[5], *lines[7:]]))
        for extension in ("heapprofile", "pprof"):
            old, same, more = (f"{name}.{extension}" for name in ("old", "same", "more"))
            self.record_allocations(old, script="old/app.lua")
            self.record_allocations(same, script="new/app.lua")
            self.record_allocations(more, "3300", script="new/app.lua")
            self.assertIn("Passed", self.text("--diff", old, same, "--fail-above=1"))
            self.assertIn("Passed", self.text("--diff", more, old, "--fail-above=1"))
            result = self.report("--diff", old, more, "--fail-above=1%", "--output=diff.svg", "--bottom-up")
            self.assertEqual(result.status, 1)
            self.assertRegex(result.output, r"counted exactly\n\nGrew\n.*\n.* pad +\S*app\.lua:3\n(?s:.*)Failed: pad ")
            self.assertIn("pad", (self.folder / "diff.svg").read_text())

    def test_folders_of_unequal_numbers_of_runs_are_compared_by_their_means(self) -> None:
        for side, counts in (("old", [1000, 1002, 998]), ("new", [1501, 1499])):
            (self.folder / side).mkdir()
            for count in counts:
                self.write(f"{side}/{count}.folded", f"f a.lua:1 {count}\ng a.lua:2 {2000 + count % 500 % 7}\n")
        report = self.text("--diff", "old", "new")
        self.assertRegex(report, r"3 runs before and 2 after\.\n\nGrew\n.*\n +\+500 +\+50\.0% +1000 +1500 +f ")
        self.assertRegex(report, r"\(noise\) .* g ")

    def write_run(self, name: str, samples: list[int], start_seconds: float = 0) -> None:
        """Each sample is a millisecond in function 1, 2 or 3."""
        nodes = [node(i, f"f{i}", costs=[{"values": [samples.count(i), *[samples.count(i) * 10 ** 6] * 2]}])
                 for i in (1, 2, 3)]
        description = {"kind": "cpu", "startUnixMicroseconds": int((10 ** 9 + start_seconds) * 10 ** 6),
                       "durationMicroseconds": 1000 * len(samples)}
        (self.folder / name).parent.mkdir(exist_ok=True)
        self.write(name, json.dumps({"nodes": nodes, "samples": samples, "tycho": description}))

    def gate(self, old: str, new: str) -> str:
        result = self.report("--diff", old, new, "--fail-above=10")
        self.assertEqual(result.status, "\nFailed: " in result.output)
        return result.output

    def test_a_function_with_a_phase_to_itself_may_have_met_a_slower_machine(self) -> None:
        for name, count in (("old", 5), ("new", 6)):
            samples = ([1] * count + [2] * 5 + [3] * 5) * 1000
            self.write_run(f"{name}.cpuprofile", samples)
            self.write_run(f"{name}-phases.cpuprofile", sorted(samples))
        self.assertIn("Failed: f1 ", self.gate("old.cpuprofile", "new.cpuprofile"))
        self.assertRegex(self.gate("old-phases.cpuprofile", "new-phases.cpuprofile"),
                         r"Inconclusive: f1 .*may have grown by 20\.0%(?s:.*)recorded in turns on one machine")

    def test_only_runs_in_turns_average_out_an_unsteady_machine(self) -> None:
        cases = {"turns": (20, 10, "recorded in turns(?s:.*)Failed: "), "batches": (10, 100, "Inconclusive: "),
                 "parallel": (1, 0, "Inconclusive: ")}
        for case, (step, delay, expected) in cases.items():
            for i in range(10):
                rounds = 300 + 50 * (i % 2)
                self.write_run(f"{case}-old/{i}.cpuprofile", [1, 2, 3] * rounds, step * i)
                self.write_run(f"{case}-new/{i}.cpuprofile", [1, 2, 3] * (rounds * 6 // 5), step * i + delay)
            self.assertRegex(self.gate(f"{case}-old", f"{case}-new"), expected)

    def test_steady_runs_from_another_day_may_be_from_another_machine(self) -> None:
        for i in range(5):
            self.write_run(f"old/{i}.cpuprofile", [1, 2, 3] * 500, 2 * i)
            self.write_run(f"next/{i}.cpuprofile", [1, 2, 3] * 600, 10 + 2 * i)
            self.write_run(f"later/{i}.cpuprofile", [1, 2, 3] * 600, 86400 + 2 * i)
        self.assertIn("Failed: ", self.gate("old", "next"))
        self.assertRegex(self.gate("old", "later"), r"recorded far apart(?s:.*)Inconclusive: ")

    def test_a_pass_says_what_the_noise_could_hide(self) -> None:
        self.write_run("run.cpuprofile", [1, 2, 3] * 100)
        self.assertRegex(self.gate("run.cpuprofile", "run.cpuprofile"),
                         r"Passed: .*\nThe noise could hide \S+% in the total.*\nTo see more, ")

    def test_an_empty_recording_passes_no_gate(self) -> None:
        self.write("empty.folded", "")
        for old in ("cpu.pprof", "heap.pprof"):
            self.expect_refusal("empty.folded: it has no samples", "--diff", SAVED / old, "empty.folded")

    def test_waiting_for_a_processor_is_no_growth(self) -> None:
        def write(name: str, wall: int) -> None:
            nodes = [node(1, "f", costs=[{"values": [wall, 10 ** 9, wall * 10 ** 6]}])]
            self.write(name, json.dumps({"nodes": nodes, "tycho": {"kind": "cpu"}}))

        write("quiet.cpuprofile", 1000)
        write("busy.cpuprofile", 4000)
        self.assertRegex(self.text("--diff", "quiet.cpuprofile", "busy.cpuprofile", "--fail-above=10"),
                         r"1\.00 s after(?s:.*)spent 75\.0% of its time waiting for a processor")

    def test_it_counts_on_both_sides_if_one_cannot_tell_it_from_cpu_time(self) -> None:
        nodes = [node(1, "f", costs=[{"values": [4000, 10 ** 9, 4 * 10 ** 9]}])]
        self.write("own.cpuprofile", json.dumps({"nodes": nodes, "tycho": {"kind": "cpu"}}))
        self.write("other.cpuprofile", json.dumps({"nodes": [node(1, "f")], "samples": [1] * 4000,
                                                   "timeDeltas": [1000] * 4000}))
        report = self.text("--diff", "own.cpuprofile", "other.cpuprofile", "--fail-above=10", "--output=diff.svg")
        self.assertIn("counts on both sides", report)
        for text in (report, (self.folder / "diff.svg").read_text()):
            self.assertIn("4.00 s before, 4.00 s after", text)

    def test_the_graph_has_the_collector_under_the_root(self) -> None:
        for name in ("f", "g"):
            self.write(f"{name}.folded", f"f 100\ng 100\n{name};(garbage collector) 100\n")
        self.text("--diff", "f.folded", "g.folded", "--output=diff.svg")
        self.assertCountEqual(re.findall(r"<title>(.*)\n100 before, 100 after", (self.folder / "diff.svg").read_text()),
                              ["f", "g", "(garbage collector)"])


class TerminalTest(ReportTest):
    def on_terminal(self, *arguments: str, **variables: str) -> bytes:
        ours, its = pty.openpty()
        environment = {name: value for name, value in ENVIRONMENT.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
        with open(ours, "rb") as terminal, open(its, "wb", buffering=0) as output:
            subprocess.run([REPORT, *arguments], stdout=output, cwd=self.folder, env=environment | variables,
                           check=True)
            output.write(b"end\n")
            return b"".join(iter(terminal.readline, b"end\r\n"))

    def test_colour_is_only_for_a_terminal(self) -> None:
        self.write("a.folded", EXACT + "f 1\n")
        self.write("b.folded", EXACT + "f 2\n")
        self.assertIn(b"\x1b[31m", self.on_terminal("--diff", "a.folded", "b.folded"))
        self.assertNotIn(b"\x1b", self.on_terminal("--diff", "a.folded", "b.folded", NO_COLOR="1"))
        self.assertNotIn("\x1b", self.text("--diff", "a.folded", "b.folded"))

    def test_names_never_become_control_codes(self) -> None:
        self.write("a.folded", EXACT + "f\x1b[2J\x9b a\x1b.lua:1 1\n")
        self.write("b.folded", EXACT + "f\x1b[2J\x9b a\x1b.lua:1 2\n")
        for arguments in (["a.folded"], ["a.folded", "--function=[2J"], ["no\x1b\nfile"],
                          ["--diff", "a.folded", "b.folded", "--fail-above=1"]):
            result = self.report(*arguments)
            self.assertRegex(result.output + result.errors, "\ufffd")
            self.assertNotRegex(result.output + result.errors, "[\x1b\x9b]")

    def test_a_closed_pipe_is_quiet_and_keeps_the_outcome_of_the_gate(self) -> None:
        self.write("a.folded", EXACT + "f 1\n")
        self.write("b.folded", EXACT + "f 2\n")
        reading, writing = os.pipe()
        os.close(reading)
        with open(writing, "wb") as output:
            process = subprocess.run([REPORT, "--diff", "a.folded", "b.folded", "--fail-above=1"], stdout=output,
                                     stderr=subprocess.PIPE, cwd=self.folder, check=False)
        self.assertEqual((process.stderr, process.returncode), (b"", 1))

    def test_wrong_flags(self) -> None:
        cases = {"": "no file", "--nope a": "unknown flag", "--top=0 a": "--top needs", "a --output": "needs a value",
                 "--diff a": "two files", "--fail-above=1 a": "needs --diff",
                 "--diff a b --fail-above=nan": "percentage",
                 "--diff a b --fail-above=-1": "percentage", "--bottom-up a": "svg", "--output=a.png a": "ends in",
                 "--diff a b --output=c.pprof": "only as .svg", "--kind=x a": "--kind needs"}
        for words, cause in cases.items():
            self.expect_refusal(cause, *words.split())

    def test_the_help_the_man_page_and_the_guide_have_the_same_flags(self) -> None:
        flags = set(re.findall(r"^  (--[a-z-]+)", self.text("--help"), re.MULTILINE))
        man_page = (DOCS / "tycho-report.1").read_text().replace("\\-", "-")
        self.assertEqual(set(re.findall(r"^\.TP\n\.BI? (--[a-z-]+)", man_page, re.MULTILINE)), flags)
        in_guide = set(re.findall(r"--[a-z-]+", (DOCS / "report.md").read_text()))
        self.assertLessEqual(flags - {"--help", "--version"}, in_guide)
        self.assertEqual(self.text("--version").split()[1], self.tycho("-v").output.split()[1])
