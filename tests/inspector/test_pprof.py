"""The pprof routes, as collectors and `go tool pprof` read them. `tests/run --all` installs the latter."""
import re
import shutil
import socket
import struct
import subprocess
import time
import unittest

from client import BUSY, HOST, MEGABYTE, TIMEOUT_SECONDS, UPGRADE, ServerTest, ask, get, head, port_of, read_response
from pprof_reader import Profile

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


class ScrapeTest(ServerTest):
    def scrape(self, url: str, route: str) -> Profile:
        status, body = get(port_of(url), "/debug/pprof/" + route)
        self.assertEqual(status, 200)
        return Profile(body)


class LiveHeap(ScrapeTest):
    def test_a_scrape_changes_nothing_that_the_program_can_see(self) -> None:
        for mode in ("incremental", "generational"):
            program, url = self.serve(f"collectgarbage '{mode}' " + APP + """
                local weak = setmetatable({ {} }, { __mode = "v" })
                setmetatable({}, { __gc = function() finalized = true end })
                local many = {} for i = 1, 2e5 do many[i] = {} end
                print "ready"
                repeat until os.remove "scraped"
                print(finalized, #weak, collectgarbage "isrunning", collectgarbage "incremental")""", "--pprof=0")
            links = [ask(port_of(url), head("/debug/pprof/heap")) for _ in range(4)]
            for profile in (Profile(read_response(link)[1]) for link in links):
                live = profile.totals("inuse_space")
                self.assertEqual((round(live["keep"] / MEGABYTE), live["waste"], profile.comments), (8, 0, ""))
            (self.folder / "scraped").touch()
            self.assertEqual(program.read_line(), f"nil\t1\tfalse\t{mode}")

    def test_a_client_may_leave_in_the_middle(self) -> None:
        url = self.serve(APP + "many = {} for i = 1, 2e5 do many[i] = {} end " + BUSY, "--pprof=0")[1]
        for _ in range(20):
            with ask(port_of(url), head("/debug/pprof/heap")) as link:
                link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                get(port_of(url), "/debug/pprof/")
        self.assertEqual(round(self.scrape(url, "heap").totals("inuse_space")["keep"] / MEGABYTE), 8)

    def test_a_blocked_program_is_reported_as_of_its_last_collection(self) -> None:
        program, url = self.serve(APP + "collectgarbage() waste() print 'ready' io.read()", "--pprof=0")
        self.eventually(program.is_asleep)
        profile = self.scrape(url, "heap")
        live = profile.totals("inuse_space")
        self.assertEqual((round(live["keep"] / MEGABYTE), live["waste"]), (8, 0))
        self.assertGreaterEqual(profile.totals("alloc_space")["waste"], 32 * MEGABYTE)
        self.assertRegex(profile.comments, "as of the last completed collection, at .* UTC, .* earlier, without 16")


class Collectors(ScrapeTest):
    """Reading a Profile checks its ids and addresses."""

    def test_a_line_has_one_address_in_all_profiles_and_processes(self) -> None:
        first, second = (self.serve(APP + BUSY, "--pprof=0")[1] for _ in range(2))
        profiles = [self.scrape(first, "heap"), self.scrape(first, "allocs"), self.scrape(second, "heap")]
        for place in (("keep app.lua", 1), ("waste app.lua", 2), ("(main chunk) app.lua", 4)):
            self.assertEqual(len({profile.addresses[place] for profile in profiles}), 1)

    def test_a_heap_profile_is_of_the_moment_of_its_scrape(self) -> None:
        url = self.serve(APP + BUSY, "--pprof=0")[1]
        before = time.time()
        cpu = self.scrape(url, "profile?seconds=1")
        between = time.time()
        self.assertTrue(before - 0.1 < cpu.seconds < between - 0.9 and cpu.duration_seconds > 0.9)
        for route in ("heap", "allocs"):
            heap = self.scrape(url, route)
            self.assertTrue(between - 0.1 < heap.seconds < time.time() + 0.1)
            self.assertEqual(heap.duration_seconds, 0)

    def test_files_are_written_in_the_same_way(self) -> None:
        program = self.serve(APP + "print 'ready' io.read()", "--pprof=0", "--cpu-prof", "--cpu-prof-name=cpu.pprof",
                             "--heap-prof", "--heap-prof-name=heap.pprof")[0]
        time.sleep(0.3)
        before = time.time()
        program.type("")
        program.process.wait(TIMEOUT_SECONDS)
        cpu, heap = (Profile((self.folder / name).read_bytes()) for name in ("cpu.pprof", "heap.pprof"))
        self.assertTrue(cpu.seconds < before - 0.1 < heap.seconds)
        self.assertEqual((cpu.duration_seconds > 0.2, heap.duration_seconds), (True, 0))

    def test_states_share_one_table_of_functions_and_lines(self) -> None:
        program = self.start(HOST)
        url = program.read_url()
        for name in ("one", "two", "three"):
            program.type(f"open_state('{name}', [[local function keep() return ('k'):rep(8 << 20) .. '' end "
                         "kept = keep() print() repeat until done]])")
            program.read_line()
        self.assertGreater(self.scrape(url, "allocs").totals("alloc_space")["keep"], 24 << 20)
        self.assertTrue(self.scrape(url, "profile?seconds=1").samples)

    def test_gos_other_profiles_are_empty_without_coroutines(self) -> None:
        url = self.serve(BUSY, "--pprof=0")[1]
        contention = ["contentions/count", "delay/nanoseconds"]
        for route, types in (("goroutine", ["goroutine/count"]), ("block", contention), ("mutex", contention)):
            profile = self.scrape(url, route)
            self.assertEqual((profile.types, profile.samples), (types, []))
            self.assertAlmostEqual(profile.seconds, time.time(), delta=TIMEOUT_SECONDS)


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
