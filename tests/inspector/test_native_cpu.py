"""Native frames in the CPU recordings that the servers make."""
from client import BUSY, ServerTest, get, port_of
from pprof_reader import Profile
from test_recordings import names, record


def has_c_frames(function_names: set[str]) -> bool:
    return any(name.startswith("__libc_start_main") for name in function_names)


class NativeCpu(ServerTest):
    def scrape(self, url: str, query: str) -> set[str]:
        status, body = get(port_of(url), f"/debug/pprof/profile?{query}seconds=1")
        self.assertEqual(status, 200)
        return {name for name, _ in Profile(body).addresses}

    def test_a_scrape_asks_for_them(self) -> None:
        url = self.serve(BUSY, "--pprof=0")[1]
        self.assertTrue(has_c_frames(self.scrape(url, "native=1&")))
        for value in ("", "2", "10", "yes"):
            self.assertEqual(get(port_of(url), f"/debug/pprof/profile?native={value}")[0], 400)

    def test_the_flag_gives_them_to_devtools_and_a_scrape_can_do_without(self) -> None:
        program, url = self.serve(BUSY, "--inspect=0", "--cpu-prof-native")
        found = names(record(self.connect(url), 0.5))
        self.assertTrue("spin" in found and has_c_frames(found), found)
        self.assertFalse(has_c_frames(self.scrape(url, "native=0&")))
        program.process.terminate()
        program.process.wait()
        self.assertEqual([file.name for file in self.folder.iterdir()], ["app.lua"])
