"""The profilers, their flags and tycho-report on Windows."""
import json
import re
import subprocess
import tempfile
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import wine

# No code page holds all of this.
UNICODE = "данные 日本語 🌙"

SCRIPT = """
local function simulate()
  local stop, sum = os.clock() + 0.05, 0
  repeat for i = 1, 100000 do sum = sum + i % 7 end until os.clock() > stop
  pcall(require("tycho.profiler").collect_sample) -- in case a crowded machine has kept the sampler waiting
end
local function make_particles()
  particles = {}
  for i = 1, 100000 do particles[i] = {x = i, y = i} end
end
local waiter = coroutine.wrap(function() coroutine.yield() end)
waiter()
make_particles()
simulate()
waiter()
"""


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve() / UNICODE
        (self.folder / "lib").mkdir(parents=True)
        (self.folder / "lib" / "game.lua").write_text(SCRIPT)
        self.url = f"Z:{self.folder}/lib/game.lua"

    def start(self, program: str, *arguments: str, options: str = "") -> "subprocess.CompletedProcess[str]":
        return wine.run(program, *arguments, cwd=self.folder, env={"TYCHO_OPTIONS": options} if options else {})

    def check(self, program: str, *arguments: str, options: str = "") -> "subprocess.CompletedProcess[str]":
        result = self.start(program, *arguments, options=options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def read(self, name: str) -> str:
        return (self.folder / name).read_bytes().decode()

    def read_json(self, name: str) -> Any:
        return json.loads(self.read(name))


class Host(InFolder):
    def test_records_both_profiles(self) -> None:
        self.check("profiles_host.exe", "record")
        nodes = self.read_json("host.cpuprofile")["nodes"]
        self.assertIn("simulate", [node["callFrame"]["functionName"] for node in nodes])
        self.assertIn('"make_particles"', self.read("host.heapprofile"))
        self.assertRegex(self.read("данные/日本語.folded"), r"simulate")

    def test_threads_may_end_while_it_records(self) -> None:
        self.check("profiles_host.exe", "threads")
        self.assertIn("simulate", self.read("threads.folded"))

    def test_the_dll_stays_loaded_only_once_it_has_recorded(self) -> None:
        self.check("profiles_host.exe", "unload")

    def test_each_ending_writes_the_profiles(self) -> None:
        for how in ["return", "exit-process", "close-late", "ctrl-c"]:
            with self.subTest(how):
                options = (f'--cpu-prof --heap-prof --diagnostic-dir="{UNICODE}\\{how}\\" '
                           "--cpu-prof-name=a.folded --heap-prof-name=b.folded")
                result = self.check("profiles_host.exe", how, options=options)
                self.assertEqual(result.stderr, "")
                self.assertIn("simulate", self.read(f"{UNICODE}/{how}/a.folded"))
                self.assertIn("make_particles", self.read(f"{UNICODE}/{how}/b.folded"))
        self.assertTrue((self.folder / "closed").exists())


class Command(InFolder):
    def test_every_recorder_and_the_report(self) -> None:
        folder = "\\".join([UNICODE * 8] * 4)  # longer than MAX_PATH
        result = self.check("tycho.exe", "--cpu-prof", "--heap-prof", "--wait-prof", "--cpu-top",
                            f"--diagnostic-dir={folder}", "--cpu-prof-name", f"{UNICODE}.cpuprofile",
                            "--wait-prof-name=w.folded", "lib\\..\\lib\\game.lua")
        self.assertRegex(result.stderr, r"simulate +lib/game\.lua:2\n")
        saved = folder.replace("\\", "/")
        frames = [node["callFrame"] for node in self.read_json(f"{saved}/{UNICODE}.cpuprofile")["nodes"]]
        self.assertEqual({frame["url"] for frame in frames if frame["functionName"] == "simulate"}, {self.url})
        self.assertIn('"make_particles"', next((self.folder / saved).glob("Heap.*.heapprofile")).read_text("utf-8"))
        self.assertIn("game.lua:11", self.read(f"{saved}/w.folded"))

        self.check("tycho-report.exe", f"{folder}\\{UNICODE}.cpuprofile", f"--output={UNICODE}\\sum.pprof")
        self.assertIn("repeat for i = 1", self.check("tycho-report.exe", UNICODE, "--source=lib\\game.lua").stdout)

    def test_the_report_expands_wildcards(self) -> None:
        for name in "old", UNICODE:
            (self.folder / "lib" / f"{name}.1.folded").write_text(f"main;{name[:3]}_work 5\n", "utf-8")
        self.assertRegex(self.check("tycho-report.exe", "lib\\*.?.folded").stdout, r"(?s)(?=.*old_work).*дан_work")
        self.check("tycho-report.exe", "--diff", "lib/*.folded")
        self.assertIn("lib/*.pprof: ", self.start("tycho-report.exe", "lib/*.pprof").stderr)

    def test_a_snapshot_and_a_trace(self) -> None:
        (self.folder / "a.lua").write_bytes(f"""
            local profiler = require "tycho.profiler"
            local tracer = profiler.tracer()
            tracer:begin_frame() dofile "lib/game.lua" tracer:end_frame()
            assert(tracer:save("{UNICODE}.json"))
            assert(profiler.snapshot("{UNICODE}.heapsnapshot"))
            assert(profiler.snapshot(arg[1]))
        """.encode())
        self.check("tycho.exe", "a.lua", "é.heapsnapshot")  # which Lua gets in the code page
        self.assertIn("make_particles", self.read(f"{UNICODE}.json"))
        self.assertIn("particles", self.read_json("é.heapsnapshot")["strings"])
        self.assertIn("particles", self.check("tycho-report.exe", f"{UNICODE}.heapsnapshot").stdout)

    def test_processes_add_to_one_coverage_file(self) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: self.check("tycho.exe", "--coverage", "lib/game.lua"), range(3)))
        text = self.read("lcov.info")
        self.assertEqual(Counter(re.findall(r"SF:.*|DA:8,\d+", text)), {f"SF:{self.url}": 1, "DA:8,3": 1})
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["lcov.info", "lib"])

    def test_streams_and_devices_are_written_in_place(self) -> None:
        result = self.check("tycho.exe", "--cpu-prof", "--cpu-prof-name=/dev/stdout", "--heap-prof",
                            "--heap-prof-name=NUL", "lib/game.lua")
        self.assertEqual((list(json.loads(result.stdout))[0], result.stderr), ("nodes", ""))
        self.assertEqual([path.name for path in self.folder.iterdir()], ["lib"])

    def test_what_cannot_work_is_refused_in_one_line(self) -> None:
        for flags, reason in [
            ("--cpu-prof-signal=SIGUSR2", "needs signals, which Windows does not have"),
            ("--heap-prof-native", "works only on Linux"),
            ("--perf-basic-prof", "works only on Linux"),
            ("--cpu-prof --cpu-prof-name=lib", "Is a directory"),
        ]:
            with self.subTest(flags):
                result = self.start("tycho.exe", *flags.split(), "-e", "print(1)")
                self.assertEqual((result.returncode, result.stdout, result.stderr.count("\n")), (1, "", 1))
                self.assertIn(reason, result.stderr)
