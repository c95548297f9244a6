"""Who can require Tycho's own modules, which write files and open servers."""
from command import HOST, CommandTest, Result, needs_profiler

LIST_PRELOADED = "for name in pairs(package.preload) do print(name) end"
MOD = "print((pcall(function() require('tycho.profiler').snapshot 'written' end)))"


@needs_profiler
class Modules(CommandTest):
    def test_a_host_has_none_even_when_it_is_profiled(self) -> None:
        for options in ("", "--cpu-prof --heap-prof"):
            self.assertEqual(self.host(options, f"{LIST_PRELOADED} {MOD}"), Result("false\n"))
        self.assertFalse((self.folder / "written").exists())

    def test_the_flag_offers_them_and_starts_nothing(self) -> None:
        self.assertEqual(self.host("--preload-modules", f"print(host.count_handlers()) {MOD}"), Result("0\ntrue\n"))
        self.assertTrue((self.folder / "written").exists())

    def test_the_command_and_exec_keep_them(self) -> None:
        self.assertEqual(self.tycho("-E", "-e", MOD), Result("true\n"))
        self.assertEqual(self.tycho("--exec", HOST, MOD), Result("true\n"))
        self.assertEqual(self.tycho("--exec", HOST, MOD, TYCHO_OPTIONS="--mistake").output, "true\n")
