"""Debian's SQLite module, gnuplot and lighttpd, unmodified, under --cpu-prof-native and --heap-prof-native."""
import re

from test_hosts import HERE, TYCHO, HostTest

BOTH_FLAGS = ["--cpu-prof-native", "--heap-prof-native", "--heap-prof-interval=4096", "--heap-prof-allocated"]


class Native(HostTest):
    def read_stacks(self, name: str) -> list[tuple[list[str], int]]:
        rows = (line.rsplit(" ", 1) for line in (self.folder / name).read_text("utf-8").splitlines())
        return [(stack.split(";"), int(weight)) for stack, weight in rows]

    def test_a_database_is_charged_to_the_function_that_filled_it(self) -> None:
        for preload in ("", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libasan.so.8"):
            with self.subTest(preload):
                # Nearly every page is a sample. SQLite keeps a header with each, which adds 7% to what it reports.
                result = self.run_program(TYCHO, "--heap-prof-native", "--heap-prof-interval=512",
                                          "--heap-prof-name=heap.folded", str(HERE / "database.lua"),
                                          LD_PRELOAD=preload, ASAN_OPTIONS="detect_leaks=0")
                self.assertEqual((result.errors, result.status), ("", 0))
                stacks = self.read_stacks("heap.folded")

                def count_native_bytes(function: str) -> int:
                    return sum(weight for stack, weight in stacks
                               if stack[0] == "(native heap)" and any(name.startswith(function) for name in stack))

                for function, growth in zip(("fill_events", "fill_users"), map(int, result.output.split())):
                    self.assertAlmostEqual(count_native_bytes(function), growth, delta=growth / 10)
                self.assertEqual(count_native_bytes("fill_scratch"), 0)

    def expect_same_with_profiles(self, command: list[str], typed: str, c_function: str, lua_function: str) -> None:
        """In `go tool pprof`, the host's C function is on the stacks of each profile, with the Lua function."""
        expected = self.run_program(*command, typed=typed)
        names = ["--cpu-prof-name=cpu.pprof", "--heap-prof-name=heap.pprof"]
        self.expect_same(self.run_program(TYCHO, *BOTH_FLAGS, *names, "--exec", *command, typed=typed), expected)
        for name in ("cpu.pprof", "heap.pprof"):
            traces = self.run_program("go", "tool", "pprof", "-traces", name)
            self.assertEqual((traces.errors, traces.status), ("", 0))
            stacks = re.split(r"(?m)^-+\+-+$", traces.output)
            self.assertTrue(any(re.search(f"(?s){lua_function}.*{c_function}", stack) for stack in stacks), name)

    def test_gnuplot(self) -> None:
        self.expect_same_with_profiles(["gnuplot", str(HERE / "plot.gp")], "", "gnuplot", r"(pgf|gfx|term)\.\w+")

    def test_lighttpd(self) -> None:
        self.expect_same_with_profiles(*self.prepare_lighttpd(), "mod_magnet", "count_primes")
