"""What `go tool pprof` makes of .pprof files. `tests/run --all` installs it."""
import os
import re
import shutil
import subprocess
import unittest

from command import TIMEOUT_SECONDS, CommandTest, needs_profiler

APP = """local function steady() return ("x"):rep(4 << 20) end
local function changed()
    return ("y"):rep(MEGABYTES << 20)
end
local profiler = require "tycho.profiler"
profiler.start_heap { interval_bytes = 1 }
profiler.set_tag "ui"
local first, second = steady(), changed()
profiler.stop_heap():save(...)
"""


@needs_profiler
@unittest.skipUnless(shutil.which("go"), "needs Go")
class Pprof(CommandTest):
    def pprof(self, *arguments: str, folder: str = ".") -> str:
        process = subprocess.run(["go", "tool", "pprof", *arguments], cwd=self.folder / folder, capture_output=True,
                                 encoding="utf-8", timeout=5 * TIMEOUT_SECONDS, check=False)
        self.assertEqual((process.returncode, process.stderr), (0, ""))
        return process.stdout

    def totals(self, *arguments: str) -> dict[str, float]:
        """The cumulative column of -top, by name."""
        rows = re.findall(r"(?m)^ *\S+ +\S+% +\S+% +(-?[\d.]+)\S* +\S+%  (.*)$", self.pprof("-top", *arguments))
        return {name: float(total) for total, name in rows}

    def record_checkout(self, name: str, megabytes: int, header: str = "") -> None:
        for folder in (".git", "src"):
            (self.folder / name / folder).mkdir(parents=True)
        self.write(f"{name}/src/app.lua", header + APP.replace("MEGABYTES", str(megabytes)))
        self.assertEqual(self.tycho(f"{name}/src/app.lua", f"{name}.pprof").status, 0)

    def test_waiting_is_wall_and_not_cpu(self) -> None:
        self.write("app.lua", """
            local function work() local t = os.clock() repeat for _ = 1, 1e5 do end until os.clock() > t + 0.2 end
            local function wait() os.execute "sleep 0.3" end
            work() wait()""")
        self.tycho("--cpu-prof", "--cpu-prof-name=cpu.pprof", "app.lua")
        self.assertIn("samples/count cpu/nanoseconds[dflt] wall/nanoseconds", self.pprof("-raw", "cpu.pprof"))
        cpu = self.totals("-unit=ms", "cpu.pprof")
        wall = self.totals("-unit=ms", "-sample_index=wall", "cpu.pprof")
        self.assertGreater(cpu["work app.lua"], 100)
        self.assertGreater(wall["wait app.lua"] - cpu.get("wait app.lua", 0), 200)
        self.assertNotIn("(idle)", cpu)

    def test_cpu_time_adds_up_on_a_crowded_processor(self) -> None:
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, {min(allowed)})
        for _ in range(6):
            self.start("-e", "while true do end")
        self.write("app.lua", """
            local function work() local t = os.clock() repeat for _ = 1, 1e5 do end until os.clock() > t + 0.3 end
            work()""")
        self.tycho("--cpu-prof", "--cpu-prof-interval=10000", "--cpu-prof-name=cpu.pprof", "app.lua")
        os.sched_setaffinity(0, allowed)
        self.assertGreater(self.totals("-unit=ms", "cpu.pprof")["work app.lua"], 150)

    def test_heap_profiles_have_four_types_tags_and_lines(self) -> None:
        self.record_checkout("one", 2)
        self.assertIn("alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes[dflt]",
                      self.pprof("-raw", "one.pprof"))
        self.assertAlmostEqual(self.totals("-unit=MB", "one.pprof")["steady app.lua"], 4, delta=0.01)
        self.assertRegex(self.pprof("-tags", "one.pprof"), r"tag: Total 6.0MB\n +6.0MB .*: ui")
        self.assertRegex(self.pprof("-list", "changed", "../one.pprof", folder="one"), r'2MB +3: +return \("y"\):rep')

    def test_diff_base_matches_the_functions_of_two_checkouts(self) -> None:
        self.record_checkout("old", 2)
        self.record_checkout("new", 5, header="-- every line has moved\n")
        for granularity, suffix in (("-functions", ""), ("-filefunctions", " src/app.lua")):
            changes = self.totals("-unit=MB", granularity, "-diff_base=old.pprof", "new.pprof")
            self.assertAlmostEqual(changes["changed app.lua" + suffix], 3, delta=0.01)
            self.assertEqual([name for name, change in changes.items() if "steady" in name and change != 0], [])
