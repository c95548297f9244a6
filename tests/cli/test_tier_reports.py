"""What the native-code tier says about itself: in --cpu-top, and in the map for perf."""
import os
import re
import stat
from pathlib import Path

from command import TIMEOUT_SECONDS, CommandTest, needs_profiler

SPIN = "repeat for _ = 1, 1e5 do end until os.clock() > 0.2"
HEAT = "function heat(f) for _ = 1, 3 do f(30000) end end\n"


def define(name: str) -> str:
    return f"function {name}(n) local s = 0 for i = 1, n do s = s + (i % 2 == 0 and i or 0.5) end return s end\n"


class TierTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        probe = self.tycho("--cpu-top", "-e", SPIN.replace("0.2", "0.05")).errors
        if "tier is off" in probe or "system refused" in probe:
            self.skipTest("there is no native-code tier")


@needs_profiler
class Report(TierTest):
    def report(self, script: str, *flags: str) -> tuple[float, str]:
        self.write("app.lua", script)
        errors = self.tycho("--cpu-top", *flags, "app.lua").errors
        found = re.search(r"(?s)\nMachine code ran ([\d.]+)% of the .*? in Lua's own instructions(.*)", errors)
        assert found is not None, errors
        return float(found[1]), found[2]

    def test_a_hot_loop_is_machine_code(self) -> None:
        self.assertGreater(self.report(SPIN)[0], 50)

    def test_one_reason_for_everything_takes_one_line(self) -> None:
        self.assertEqual(self.report(SPIN, "--jitless"), (0, ": the native-code tier is off.\n"))
        self.assertEqual(self.report(SPIN, "--jit-threshold=2000000000"), (0, ": it was not hot yet.\n"))

    def test_each_interpreted_line_has_its_reason(self) -> None:
        share, rest = self.report(f"""local long = load("if ... then " .. ("x = x + 1 "):rep(1e4) .. [[end
                for _ = 1, 1e5 do end]], "=long")
            local function during(seconds, f) local stop = os.clock() + seconds repeat f() until os.clock() > stop end
            during(0.2, long)
            debug.sethook(function() end, "", 1e9)
            during(0.2, function() for _ = 1, 1e5 do end end)
            {SPIN}""")
        self.assertLess(share, 50)
        self.assertRegex(rest, r"long:2 +it is too long\n")
        self.assertRegex(rest, r"app.lua:6 +a hook was set\n")


@needs_profiler
class PerfMap(TierTest):
    def map_of(self, process_id: int) -> Path:
        path = Path(f"/tmp/perf-{process_id}.map")
        self.addCleanup(path.unlink, missing_ok=True)
        return path

    def read_names(self, path: Path) -> list[str]:
        lines = path.read_text(encoding="utf-8").splitlines()
        for line in lines:
            self.assertRegex(line, r"\A[0-9a-f]+ [0-9a-f]{8} Lua:\S")
        return [line.split(" ", 2)[2] for line in lines]

    def run_after(self, script: str, planted: str = "") -> tuple[Path, str]:
        """Runs the script once a "link", a "hard link", a "pipe" or a "stale" file has taken the place of its map."""
        self.write("app.lua", 'print "ready" io.stdout:flush() while not io.open "go" do os.execute "sleep 0.01" end\n'
                   + HEAT + script)
        self.write("other", "kept")
        (self.folder / "go").unlink(missing_ok=True)
        process = self.start("--perf-basic-prof", "--jit-threshold=5000", "app.lua")
        self.expect_line(process, "ready")
        path = self.map_of(process.pid)
        path.unlink(missing_ok=True)
        if planted == "link":
            path.symlink_to(self.folder / "other")
        elif planted == "hard link":
            second = Path(f"{path}.second")
            self.addCleanup(second.unlink)
            second.write_text("kept")
            os.link(second, path)
        elif planted == "pipe":
            os.mkfifo(path)
        elif planted == "stale":
            path.write_text("left by an earlier process\n")
        self.write("go", "")
        errors = process.communicate(timeout=TIMEOUT_SECONDS)[1]
        self.assertEqual(process.returncode, 0, errors)
        return path, errors

    def test_adjacent_pieces_share_a_line_and_names_stay_on_theirs(self) -> None:
        path, errors = self.run_after(f"load([[{define('sum')}]], '@a\\nb.lua')() sum(1e5)")
        self.assertEqual(errors, "")
        self.assertEqual(self.read_names(path),
                         ["Lua:(shared routines)", "Lua:(exits and rare paths)", "Lua:sum a?b.lua:1"])
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)

    def test_a_stale_map_is_emptied(self) -> None:
        self.assertIn("Lua:sum app.lua:3", self.read_names(self.run_after(define("sum") + "heat(sum)", "stale")[0]))

    def test_what_is_planted_in_its_place_is_refused_once(self) -> None:
        for planted in ("link", "hard link", "pipe"):
            path, errors = self.run_after(define("sum") + "heat(sum)", planted)
            self.assertRegex(errors, rf"\Atycho: cannot write {path}: it is a link, or not a regular file.*\n\Z")
            if planted != "pipe":
                self.assertEqual(path.read_text(), "kept")

    def run_host(self, *sources: str) -> list[set[str]]:
        """Gives the functions in the map of each process that has called `show_id`."""
        prelude = HEAT + 'function show_id() print(io.open "/proc/self/stat":read "n") io.stdout:flush() end\n'
        result = self.host("--perf-basic-prof", *(prelude + source for source in sources))
        paths = [self.map_of(int(line)) for line in result.output.split()]
        self.assertEqual(result.errors, "")
        return [{name.split()[0] for name in self.read_names(path)} for path in paths]

    def test_the_states_of_all_threads_share_a_map(self) -> None:
        names, = self.run_host(*(define(f"sum{n}") + f"heat(sum{n})" for n in range(8)), "show_id()")
        self.assertLessEqual({f"Lua:sum{n}" for n in range(8)}, names)

    def test_a_forked_child_names_the_code_that_it_inherited(self) -> None:
        parent, child = self.run_host(define("old") + define("new") + """heat(old) show_id()
            if host.fork() == 0 then show_id() heat(old) heat(new) os.exit() end host.wait()""")
        self.assertEqual((parent & {"Lua:old", "Lua:new"}, child & {"Lua:old", "Lua:new"}),
                         ({"Lua:old"}, {"Lua:old", "Lua:new"}))
