"""What the native flags imply, and native frames in the command's profiles and stack shots."""
from command import CommandTest, needs_profiler

SPIN = "local function spin() local stop = os.clock() + 0.1 repeat until os.clock() > stop end spin() "
SHOT = "local function target() require('tycho.profiler').stackshot { frames = 20, %s } end target()"


@needs_profiler
class NativeFlags(CommandTest):
    def take_files(self, *flags: str) -> list[str]:
        self.assertEqual(self.tycho(*flags, "-e", "").status, 0)
        files = sorted(self.folder.iterdir())
        for file in files:
            file.unlink()
        return [file.suffix for file in files]

    def test_a_native_flag_writes_a_file_unless_it_is_there_for_a_report(self) -> None:
        for kind in ("cpu", "heap"):
            flag = f"--{kind}-prof-native"
            self.assertEqual(self.take_files(flag), [f".{kind}profile"])
            self.assertEqual(self.take_files(flag, f"--{kind}-top"), [])
            self.assertEqual(self.take_files(flag, f"--{kind}-top", f"--{kind}-prof-name=a.svg"), [".svg"])
            self.assertEqual(self.take_files(flag, f"--{kind}-prof-signal=USR2", f"--{kind}-prof-name=a.svg"), [])

    def test_lua_is_under_the_c_library_and_tycho_is_hidden(self) -> None:
        self.tycho("--cpu-prof-native", "--cpu-prof-name=a.folded", "-e", SPIN)
        profile = (self.folder / "a.folded").read_text()
        self.assertRegex(profile, r"__libc_start_main[^;]* \[native\];.*\(main chunk\)[^;]*;spin")
        self.assertNotRegex(profile, "lua_pcall|interpreter")

    def test_the_interval_has_its_own_default_and_a_least_value(self) -> None:
        self.assertIn("one every 4.00 ms", self.tycho("--cpu-prof-native", "--cpu-top", "-e", SPIN).errors)
        self.assertIn("one every 1.00 ms",
                      self.tycho("--cpu-prof-native", "--cpu-top", "--cpu-prof-interval=50", "-e", SPIN).errors)

    def test_making_the_heap_profile_is_not_in_the_cpu_profile(self) -> None:
        """The script's data is marked and its C stacks are named, before the finalizer runs. One tick marks that."""
        script = ("kept = {} for i = 1, 3e5 do kept[i] = {} end "
                  "last = setmetatable({}, { __gc = function() " + SPIN + " end })")
        self.tycho("--cpu-prof-native", "--cpu-prof-name=a.folded", "--heap-prof-native", "--heap-prof-interval=4096",
                   "--cpu-prof-interval=1000", "-e", script)
        profile = (self.folder / "a.folded").read_text()
        self.assertIn(";spin", profile)
        self.assertRegex(profile, r"(?m)^\(idle\) \d$")

    def test_naming_that_the_program_asks_for_stays_with_its_caller(self) -> None:
        script = ("local p = require 'tycho.profiler' p.start { native = true } " + SPIN +
                  "local function finish() p.stop() end finish()")
        self.tycho("--cpu-prof-native", "--cpu-prof-name=a.folded", "-e", script)
        self.assertNotRegex((self.folder / "a.folded").read_text(), "libdw|dwarf_")

    def test_a_stack_shot_has_c_frames_by_option_or_by_flag(self) -> None:
        stack = r"(?s)target \(command line\):1\n +\(main chunk\).*__libc_start_main"
        self.assertRegex(self.tycho("-e", SHOT % "native = true").errors, stack)
        self.assertRegex(self.tycho("--cpu-prof-native", "-e", SHOT % "").errors, stack)
        self.assertNotIn("__libc_start_main", self.tycho("-e", SHOT % "").errors)
