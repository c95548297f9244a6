"""Debian's compiled modules, Lua tools and hosts, unmodified: each must print on Tycho what it prints on Lua 5.4.

The environment variable TYCHO names the command; the stand-in library is in compat/ beside it.
"""
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TYCHO = str(Path(os.environ.get("TYCHO", HERE.parents[1] / "build/tycho")).absolute())
SWAPPED = {"LD_LIBRARY_PATH": str(Path(TYCHO).parent / "compat")}
PROFILER_FLAGS = ["--cpu-prof", "--cpu-prof-interval=100", "--heap-prof", "--heap-prof-interval=1024"]
PROFILED = SWAPPED | {"TYCHO_OPTIONS": " ".join(PROFILER_FLAGS)}
HAS_PROFILER = os.environ.get("TYCHO_HAS_PROFILER") != "0"

# What differs from one run to the next: dates, durations and addresses.
UNSTEADY = re.compile(r"^(Date: |%% \w{3} \w{3} +\d).*$|[\d.]+ seconds$|(?<=table: )0x\w+", re.MULTILINE)


@dataclass
class Result:
    output: str
    errors: str
    status: int


class HostTest(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, *command: str, typed: str = "", **variables: str) -> Result:
        environment = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin"} | variables
        process = subprocess.run(command, input=typed, capture_output=True, encoding="utf-8", cwd=self.folder,
                                 env=environment, timeout=120, check=False)
        return Result(UNSTEADY.sub("", process.stdout), process.stderr, process.returncode)

    def expect_same(self, actual: Result, expected: Result) -> None:
        self.assertEqual(actual.errors, expected.errors)
        self.assertEqual(actual.output, expected.output)
        self.assertEqual(actual.status, expected.status)

    def expect_profiles(self, source: str, function_pattern: str) -> None:
        """A heap profile was written, and a CPU profile names a matching function from that source file."""
        self.assertTrue(list(self.folder.glob("*.heapprofile")))
        frames = [node["callFrame"] for path in self.folder.glob("*.cpuprofile")
                  for node in json.loads(path.read_text())["nodes"]]
        names = {frame["functionName"] for frame in frames if frame["url"].endswith(source)}
        self.assertTrue(any(re.fullmatch(function_pattern, name) for name in names), names)

    def prepare_lighttpd(self) -> tuple[list[str], str]:
        """Returns the command, and the requests to type."""
        (self.folder / "lighttpd.conf").write_text(f"""
            server.modules = ("mod_magnet")
            server.document-root = "{self.folder}"
            server.bind = "127.0.0.1"
            server.errorlog = "{self.folder}/error.log"
            magnet.attract-raw-url-to = ("{HERE}/magnet.lua")
        """)
        # With -1 it serves one connection on standard input and output, and listens on no port.
        command = ["lighttpd", "-1", "-f", "lighttpd.conf"]
        requests = ("GET /first?limit=100 HTTP/1.1\r\nHost: localhost\r\n\r\n"
                    "GET /second?limit=1000000 HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        return command, requests


class Malloc(HostTest):
    """What a host, or a checker that watches it, sees of our use of malloc."""

    def compile(self, name: str, *flags: str) -> str:
        program = str(self.folder / name)
        subprocess.run(["gcc", str(HERE / f"{name}.c"), "-I/usr/include/lua5.4", "-llua5.4", *flags, "-o", program],
                       check=True)
        return program

    def expect_stale_reads_found(self, command: list[str], report: str) -> None:
        self.expect_same(self.run_program(*command, "none", **SWAPPED), Result("s\n", "", 0))
        for kind in ("userdata", "string"):
            with self.subTest(kind):
                self.assertIn(report, self.run_program(*command, kind, **SWAPPED).errors)

    def test_asan_finds_a_stale_pointer(self) -> None:
        self.expect_stale_reads_found([self.compile("stale_pointer", "-fsanitize=address")], "heap-use-after-free")

    def test_valgrind_finds_a_stale_pointer(self) -> None:
        self.expect_stale_reads_found(["valgrind", "--quiet", self.compile("stale_pointer")], "Invalid read of size 1")

    def test_only_the_command_trims_the_heap(self) -> None:
        preload = {"LD_PRELOAD": self.compile("count_trims", "-shared", "-fPIC")}
        chunk = "local t = {} for i = 1, 1e5 do t[i] = ('x'):rep(1000) end t = nil collectgarbage()"
        self.expect_same(self.run_program(TYCHO, "-e", chunk, **preload), Result("", "trimmed\n", 0))
        self.expect_same(self.run_program(self.compile("run_chunk"), chunk, **preload, **SWAPPED), Result("", "", 0))


class Modules(HostTest):
    def test_compiled_modules(self) -> None:
        for script in sorted(HERE.glob("modules/*.lua")):
            with self.subTest(script.stem):
                expected = self.run_program("lua5.4", str(script))
                self.assertEqual((expected.errors, expected.status), ("", 0))
                self.expect_same(self.run_program(TYCHO, str(script)), expected)
                if HAS_PROFILER:
                    self.expect_same(self.run_program(TYCHO, *PROFILER_FLAGS, str(script)), expected)


class Tools(HostTest):
    def test_luacheck(self) -> None:
        # Debian ships luacheck only in the folder for Lua 5.1.
        path = ";;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
        arguments = ["/usr/bin/luacheck", "--no-color", "--no-config", "--codes", "--ranges", "/usr/share/lua/5.4/pl"]
        expected = self.run_program("lua5.4", *arguments, LUA_PATH=path)
        self.assertRegex(expected.output, r"Total: [1-9]\d* warnings")
        self.expect_same(self.run_program(TYCHO, *arguments, LUA_PATH=path), expected)

    def test_busted(self) -> None:
        shutil.copytree(HERE / "project", self.folder, dirs_exist_ok=True)
        arguments = ["--output=plainTerminal", "--verbose"]
        expected = self.run_program("lua5.4", "/usr/bin/busted", *arguments)
        self.assertIn("3 successes / 1 failure / 1 error / 1 pending", expected.output)
        self.expect_same(self.run_program(TYCHO, "/usr/bin/busted", *arguments), expected)
        if HAS_PROFILER:
            self.expect_same(self.run_program(TYCHO, *PROFILER_FLAGS, "--exec", "busted", *arguments), expected)
            self.expect_profiles("queue.lua", "Queue:(push|pop)")


class Hosts(HostTest):
    def test_gnuplot(self) -> None:
        command = ["gnuplot", str(HERE / "plot.gp")]
        expected = self.run_program(*command)
        self.assertIn(r"\end{tikzpicture}", expected.output)
        self.expect_same(self.run_program(TYCHO, "--exec", *command), expected)
        if HAS_PROFILER:
            self.expect_same(self.run_program(*command, **PROFILED), expected)
            self.expect_profiles("gnuplot-tikz.lua", r"(pgf|gfx|term)\.\w+")

    def test_lighttpd(self) -> None:
        command, requests = self.prepare_lighttpd()
        expected = self.run_program(*command, typed=requests)
        self.assertRegex(expected.output, r"(?s)\b25 primes.*\b78498 primes")
        self.expect_same(self.run_program(TYCHO, "--exec", *command, typed=requests), expected)
        if HAS_PROFILER:
            self.expect_same(self.run_program(*command, typed=requests, **PROFILED), expected)
            self.expect_profiles("magnet.lua", "count_primes")
