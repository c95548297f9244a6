"""A CPU scrape's total is what the threads that run Lua have used, whatever states they ran."""
from collections import Counter
from pathlib import Path

from client import BUSY, HOST, ServerTest, get, port_of
from pprof_reader import Profile

HANDLER = """local function handle() local sum = 0 for i = 1, {} do sum = sum + i % 7 end end
return function() handle() return {} end
"""


class Totals(ServerTest):
    def scrape(self, state_count: int, rounds: int, pause: str = "nil") -> Counter[str]:
        """Returns each function's percentage of the total, which must be that of the kernel's own count."""
        (self.folder / "app.lua").write_text(HANDLER.format(rounds, pause))
        program = self.start(str(Path(HOST).with_name("server_host")), str(state_count), "600", "app.lua",
                             TYCHO_OPTIONS="--pprof=0")
        port = port_of(program.read_url())
        process = program.process.pid

        def read_cpu_nanoseconds() -> int:
            return int(Path(f"/proc/{process}/task/{process}/schedstat").read_text().split()[0])

        before = read_cpu_nanoseconds()
        status, body = get(port, "/debug/pprof/profile?seconds=2")
        used = read_cpu_nanoseconds() - before
        self.assertEqual(status, 200)
        profile = Profile(body)
        self.assertGreater(profile.duration_seconds, 1.9)
        # The host also runs while the request and the reply are on their way.
        total = sum(values[1] for _, values in profile.samples)
        self.assertTrue(0.7 < total / used < 1.05, (total, used))
        self.sample_count = len(profile.samples)
        return Counter({name: round(100 * cpu / total) for name, cpu in profile.totals("cpu").items()})

    def test_fifty_states_on_one_thread(self) -> None:
        self.assertGreater(self.scrape(50, 100000)["handle"], 75)

    def test_a_state_for_each_request(self) -> None:
        self.assertGreater(self.scrape(0, 1000000)["handle"], 50)
        self.assertLess(self.sample_count, 50, "closed states share their rows")

    def test_the_time_between_states_is_the_hosts(self) -> None:
        self.assertGreater(self.scrape(0, 1)["(program)"], 50)

    def test_bursts_between_sleeps(self) -> None:
        self.assertGreater(self.scrape(1, 50000, "wall_seconds() + 0.0003")["handle"], 25)


class Names(ServerTest):
    def test_a_file_is_told_from_a_namesake_that_was_not_sampled(self) -> None:
        for folder, code in (("a", ""), ("b", BUSY)):
            (self.folder / folder).mkdir()
            (self.folder / folder / "util.lua").write_text(code)
        url = self.serve("dofile 'a/util.lua' dofile 'b/util.lua'", "--pprof=0")[1]
        profile = Profile(get(port_of(url), "/debug/pprof/profile?seconds=1")[1])
        self.assertIn("spin b/util.lua", {name for name, _ in profile.addresses})
