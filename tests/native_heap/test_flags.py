"""--heap-prof-peak and --heap-prof-native through the command, and native profiles from its servers."""
import json
import os
import resource
import signal
import subprocess
import time
import unittest
from collections import Counter
from pathlib import Path
from typing import Any

from client import SANITIZER, ServerTest, get, port_of
from command import ENVIRONMENT, TIMEOUT_SECONDS, TYCHO, CommandTest, wait_until
from pprof_reader import Profile

MEGABYTE = 1 << 20
PRELUDE = f"""package.cpath = [[{Path(os.environ["BLOCKS_MODULE"]).parent}/?.so]]
local blocks = require "blocks"
local function leak(megabytes) blocks.hold(megabytes) end
local function text(megabytes) return ("x"):rep(megabytes << 20) end
local function say(word) print(word) io.stdout:flush() end
"""
EXACT = "--heap-prof-interval=4096"
needs_server = unittest.skipUnless(os.environ["TYCHO_HAS_SERVER"] == "1", "built without the servers")


def sum_tree(node: dict[str, Any], totals: "Counter[str]") -> int:
    total: int = node["selfSize"] + sum(sum_tree(child, totals) for child in node["children"])
    totals[node["callFrame"]["functionName"]] += total
    return total


def megabytes_of(head: dict[str, Any], *names: str) -> list[int]:
    totals: Counter[str] = Counter()
    sum_tree(head, totals)
    return [totals[name] // MEGABYTE for name in names]


class Flags(CommandTest):
    def read(self, *names: str) -> list[int]:
        (path,) = self.folder.glob("*.heapprofile")
        return megabytes_of(json.loads(path.read_text("utf-8"))["head"], *names)

    def record(self, code: str, *flags: str) -> None:
        result = self.tycho("--heap-prof", EXACT, *flags, "-e", PRELUDE + code)
        self.assertEqual((result.errors, result.status), ("", 0))

    def test_both_heaps_are_shown_apart_and_together(self) -> None:
        self.record("leak(5) kept = text(3)", "--heap-prof-native")
        self.assertEqual(self.read("leak", "text", "(native heap)", "(Lua heap)", "(root)"), [5, 3, 5, 3, 8])

    def test_what_was_freed_counts_as_allocated(self) -> None:
        self.record("leak(5) blocks.release() leak(2)", "--heap-prof-native", "--heap-prof-allocated")
        self.assertEqual(self.read("leak"), [7])

    def test_the_peak_of_both_heaps(self) -> None:
        self.record("local a = text(3) leak(6) blocks.release() a = text(2)", "--heap-prof-native", "--heap-prof-peak")
        self.assertEqual(self.read("leak", "text"), [6, 3])

    def test_the_report_says_how_large_the_peak_was(self) -> None:
        result = self.tycho("--heap-top", "--heap-prof-peak", "-e", "do local a = ('x'):rep(20 << 20) end")
        self.assertRegex(result.errors, r"2\d\.\d MiB live at the peak.*the peak was 20\.\d MiB, .* into the recording")

    def test_a_signal_that_ends_the_program_leaves_its_peak(self) -> None:
        code = PRELUDE + "leak(6) blocks.release() leak(2) say 'ready' while true do end"
        process = self.start("--heap-prof", EXACT, "--heap-prof-native", "--heap-prof-peak", "-e", code)
        self.expect_line(process, "ready")
        process.send_signal(signal.SIGTERM)
        process.wait(TIMEOUT_SECONDS)
        self.assertEqual(self.read("leak"), [6])

    def test_a_recording_between_signals_has_its_own_native_peak(self) -> None:
        code = PRELUDE + """leak(9) blocks.release() say 'ready'
            while true do leak(3) blocks.release() end"""
        process = self.start("--heap-prof-signal=USR2", EXACT, "--heap-prof-native", "--heap-prof-peak", "-e", code)
        self.expect_line(process, "ready")

        def has_recorded_a_round() -> bool:
            process.send_signal(signal.SIGUSR2)
            time.sleep(0.05)
            heads = [json.loads(path.read_text("utf-8"))["head"] for path in self.folder.glob("*.heapprofile")]
            return any(megabytes_of(head, "leak") == [3] for head in heads)

        wait_until(has_recorded_a_round)

    @unittest.skipIf(SANITIZER, "a sanitizer needs more address space")
    def test_a_program_that_dies_for_lack_of_memory_leaves_its_peak(self) -> None:
        code = "local function hog() local list while true do list = {list, ('x'):rep(5000)} end end hog()"
        limit = 400 * MEGABYTE
        result = subprocess.run([TYCHO, "--heap-prof", "--heap-prof-peak", "-e", code], cwd=self.folder, text=True,
                                env=ENVIRONMENT, capture_output=True, timeout=TIMEOUT_SECONDS, check=False,
                                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)))
        self.assertIn("not enough memory", result.stderr)
        self.assertGreater(self.read("hog")[0], 150)

    @unittest.skipIf(SANITIZER, "a sanitizer's own memory hides the difference")
    def test_the_report_names_the_flag_only_if_much_is_outside_lua(self) -> None:
        shrunk = "local t = {} for i = 1, 5e5 do t[i] = {} end t = 1 collectgarbage()"
        for code, flags, names_flag in (("leak(60)", "", True), ("leak(60)", "--heap-prof-native", False),
                                        ("leak(1)", "", False), ("kept = text(60)", "", False), (shrunk, "", False)):
            result = self.tycho("--heap-top", *flags.split(), "-e", PRELUDE + code)
            self.assertEqual("--heap-prof-native" in result.errors, names_flag, code)

    def test_the_module_has_both_options(self) -> None:
        result = self.tycho("-e", PRELUDE + """local profiler = require "tycho.profiler"
            profiler.start_heap { native = true, peak = true, interval_bytes = 4096 }
            leak(4) blocks.release()
            local profile = profiler.stop_heap()
            local summary = profile:summary()
            print(summary.peak_bytes >> 20, summary.by_memory.native.live_bytes >> 20, profile:sites()[1].memory)
            print(pcall(profiler.start_heap, { peak = true, allocated = true }))""")
        self.assertEqual(result.output, "4\t4\tnative\nfalse\toptions 'peak' and 'allocated' cannot be used together\n")


@needs_server
class Servers(ServerTest):
    APP = PRELUDE + """kept = text(16) leak(16) say 'ready'
        repeat until os.remove 'more'
        leak(32) say 'more'
        while true do end"""

    def scrape(self, url: str, query: str) -> tuple[int, int]:
        status, body = get(port_of(url), "/debug/pprof/heap" + query)
        self.assertEqual(status, 200)
        totals = Profile(body).totals("inuse_space")
        return totals["text"] // MEGABYTE, totals["leak"] // MEGABYTE

    def test_the_flag_makes_scrapes_native(self) -> None:
        _, url = self.serve(self.APP, "--pprof=0", "--heap-prof-native")
        self.assertEqual([self.scrape(url, query) for query in ("", "?native=0")], [(16, 16), (16, 0)])

    def test_a_scrape_can_start_the_sampling_of_malloc(self) -> None:
        program, url = self.serve(self.APP, "--pprof=0")
        self.assertEqual(self.scrape(url, "?native=1"), (16, 0))
        (self.folder / "more").touch()
        self.assertEqual(program.read_line(), "more")
        self.assertEqual([self.scrape(url, query) for query in ("?native=1", "")], [(16, 32), (16, 0)])
        self.assertEqual(get(port_of(url), "/debug/pprof/heap?native=yes")[0], 400)

    def test_the_flag_makes_devtools_recordings_native(self) -> None:
        program, url = self.serve(self.APP, "--inspect=0", "--heap-prof-native")
        client = self.connect(url)
        client.call("HeapProfiler.startSampling")
        client.evaluate("1")  # by when the recording has begun
        (self.folder / "more").touch()
        self.assertEqual(program.read_line(), "more")
        self.assertEqual(megabytes_of(client.call("HeapProfiler.stopSampling")["profile"]["head"], "leak"), [32])
