"""/debug/pprof/goroutine and /debug/pprof/block."""
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from client import HOST, TIMEOUT_SECONDS, ServerTest, ask, get, head, port_of, read_response
from pprof_reader import Profile

CROWD = ("local function idle() coroutine.yield() end local function dropped() coroutine.yield() end "
         "collectgarbage 'stop' kept = {} coroutine.wrap(function() "  # so that no register is left holding one
         "for i = 1, 3000 do kept[i] = coroutine.wrap(idle) kept[i]() coroutine.wrap(dropped)() end end)() ")
BUSY = CROWD + """local function tick() while true do coroutine.yield() end end
local ticker = coroutine.wrap(tick) ticker() print 'ready' while true do ticker() for _ = 1, 1e4 do end end"""


class Waits(ServerTest):
    def fetch(self, url: str, route: str) -> bytes:
        status, body = get(port_of(url), "/debug/pprof/" + route)
        self.assertEqual(status, 200)
        return body

    def fetch_marked(self, url: str, route: str) -> Profile:
        """On a crowded machine a state may not be reached in time."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while "reached" in (profile := Profile(self.fetch(url, route))).comments:
            self.assertLess(time.monotonic(), deadline)
        return profile

    def test_live_coroutines_are_counted_beside_heap_scrapes(self) -> None:
        url = self.serve(BUSY, "--pprof=0")[1]
        with ThreadPoolExecutor() as pool:
            profiles = list(pool.map(lambda route: self.fetch_marked(url, route), ["goroutine", "heap"] * 2))
        for profile in profiles[::2]:
            counts = profile.totals("goroutine")
            self.assertEqual((profile.types, counts["idle"], counts["dropped"]), (["goroutine/count"], 3000, 0))
        self.assertRegex(self.fetch(url, "goroutine?debug=1").decode(),
                         r"^goroutine profile: total \d+\n3000 @( 0x\w+){2}\n#\t0x\w+\tcoroutine.yield\S+\t\S+\n"
                         r"#\t0x\w+\t\w+\+0x0\t/\S+/app.lua:1\n\n")
        self.assertRegex(self.fetch(url, "goroutine?debug=2").decode(), r"^goroutine 1 \[suspended, 3000 coroutines\]:")

    def test_waits_add_up_or_cover_some_seconds(self) -> None:
        url = self.serve(BUSY, "--pprof=0")[1]
        first, delta, last = (self.fetch_marked(url, route) for route in ("block", "block?seconds=1", "block"))
        self.assertEqual(first.types, ["contentions/count", "delay/nanoseconds"])
        for profile in (first, delta, last):
            counts = profile.totals("contentions")
            self.assertEqual((counts["idle"], counts["dropped"], counts["tick"] > 0), (3000, 0, True))
        self.assertEqual((last.duration_seconds, delta.duration_seconds > 0.9), (0, True))
        self.assertLessEqual(delta.totals("delay")["idle"], 3000 * 1e9 * delta.duration_seconds)
        self.assertGreater(last.totals("delay")["idle"], first.totals("delay")["idle"] + 3000 * 0.9e9)
        self.assertRegex(self.fetch(url, "block?debug=1").decode(), r"^--- contention:\ncycles/second=\d+\n\d+ 3000 @")
        self.assertEqual(get(port_of(url), "/debug/pprof/block?seconds=x")[0], 400)

    def test_a_blocked_state_is_read_from_outside_and_ends_a_long_scrape(self) -> None:
        program, url = self.serve(CROWD + "print 'ready' io.read()", "--pprof=0")
        self.eventually(program.is_asleep)
        long = ask(port_of(url), head("/debug/pprof/block?seconds=3600"))
        profile = Profile(self.fetch(url, "goroutine"))
        self.assertEqual(profile.totals("goroutine")["idle"], 3000)
        self.assertIn("could not be reached", profile.comments)
        program.type("")
        self.assertEqual(read_response(long)[0], 200)

    def test_a_fork_in_the_middle_of_a_scrape_leaves_both_processes_whole(self) -> None:
        code = CROWD + "io.read() if fork() == 0 then for _ = 1, 10 do end os.exit(true, true) end print(wait())"
        program = self.start(str(Path(HOST).with_name("script_host")), "--pprof=0", code, ASAN_OPTIONS="detect_leaks=0",
                             TSAN_OPTIONS="die_after_fork=0")
        url = program.read_url()
        scrapes = [ask(port_of(url), head("/debug/pprof/" + route)) for route in ("block?seconds=3600", "block")]
        self.fetch(url, "mutex")  # so the others have arrived
        program.type("")
        self.assertEqual((program.read_line(), [read_response(link)[0] for link in scrapes]), ("0", [200, 200]))

    def test_states_add_up(self) -> None:
        program = self.start(HOST)
        url = program.read_url()
        for name in ("one", "two"):
            program.type(f"open_state('{name}', [[{CROWD} print() repeat until done]])")
            program.read_line()
        self.assertEqual(Profile(self.fetch(url, "goroutine")).totals("goroutine")["idle"], 6000)
