"""The pprof routes, as `go tool pprof` reads them. `tests/run --all` installs it."""
import re
import shutil
import subprocess
import time
import unittest

from client import BUSY, HOST, TIMEOUT_SECONDS, UPGRADE, ServerTest, ask, get, head, port_of, read_response

APP = """local function keep() return ("k"):rep(8 << 20) end
local function waste() return #("w"):rep(16 << 20) end
collectgarbage "stop"
kept = keep()
waste()
"""


class Routes(ServerTest):
    def test_nothing_that_runs_code_is_served(self) -> None:
        program, url = self.serve(BUSY, "--pprof=0", "--inspect=0")
        secret = program.read_url().split("/")[3]
        for path in ("/json", "/json/list", "/json/version", "/", "/" + secret):
            self.assertEqual(get(port_of(url), path, *UPGRADE)[0], 404)

    def test_requests_overlap_and_end_early_with_the_program(self) -> None:
        program, url = self.serve("print 'ready' io.read()", "--pprof=0")
        long, short = (ask(port_of(url), head(f"/debug/pprof/profile?seconds={seconds}")) for seconds in (3600, 1))
        started = time.monotonic()
        self.assertEqual((get(port_of(url), "/debug/pprof/heap")[0], read_response(short)[0]), (200, 200))
        self.assertGreater(time.monotonic() - started, 0.5)
        program.type("")
        self.assertEqual(read_response(long)[0], 200)


@unittest.skipUnless(shutil.which("go"), "needs Go")
class GoTool(ServerTest):
    def pprof(self, *arguments: str) -> str:
        process = subprocess.run(["env", f"PPROF_TMPDIR={self.folder}", "no_proxy=127.0.0.1", "go", "tool", "pprof",
                                  *arguments], capture_output=True, text=True, timeout=5 * TIMEOUT_SECONDS, check=False)
        self.assertEqual(process.returncode, 0, process.stderr)
        return process.stdout

    def totals(self, *arguments: str) -> dict[str, float]:
        """The cumulative column of -top, by function."""
        rows = re.findall(r"(?m)^ *\S+ +\S+% +\S+% +([\d.]+)\S* +\S+%  (\S+)", self.pprof("-top", *arguments))
        return {name: float(total) for total, name in rows}

    def test_it_reads_all_three_routes(self) -> None:
        url = self.serve(APP + BUSY, "--pprof=0")[1]
        self.assertIn("samples/count cpu/nanoseconds[dflt]\n", self.pprof("-raw", url + "profile?seconds=1"))
        self.assertGreater(self.totals("-unit=ms", "-seconds=1", url + "profile")["spin"], 0)
        live, allocated = (self.totals("-unit=MB", url + route) for route in ("heap", "allocs"))
        self.assertAlmostEqual(live["keep"], 8, delta=0.1)
        self.assertNotIn("waste", live)
        self.assertGreaterEqual(allocated["waste"], 16)

    def test_it_merges_three_processes(self) -> None:
        urls = [self.serve(APP + BUSY.replace("spin", f"spin{number}"), "--pprof=0")[1] for number in range(3)]
        self.assertAlmostEqual(self.totals("-unit=MB", *(url + "heap" for url in urls))["keep"], 24, delta=0.3)
        cpu = self.totals(*(url + "profile?seconds=2" for url in urls))
        self.assertLessEqual({"spin0", "spin1", "spin2"}, set(cpu))

    def test_states_are_merged_under_a_label(self) -> None:
        program = self.start(HOST)
        url = f"http://127.0.0.1:{port_of(program.read_url())}/debug/pprof/heap"
        program.type("kept = ('k'):rep(8 << 20)")
        program.type("open_state('worker', [[kept = ('k'):rep(16 << 20) print() repeat until done]])")
        program.read_line()
        self.assertRegex(self.pprof("-tags", url), r"state: Total 2\d.\dMB\n +1\d.\dMB .*: worker\n +\d.\dMB .*: host")
