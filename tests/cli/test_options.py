"""Options, the script and its arguments, and environment variables."""
import re
from pathlib import Path

from command import CommandTest, Result, needs_profiler

DOCS = Path(__file__).parents[2] / "docs"
SHOW_ARG = "for i = -9, 9 do if arg[i] then io.write(i, '=', arg[i], ' ') end end print(...)"


class Options(CommandTest):
    def test_version_names_tycho_and_the_language(self) -> None:
        result = self.tycho("-v", typed="print 'not read'")
        self.assertRegex(result.output, r"\ATycho \d+\.\d+\.\d+ \(Lua 5\.4\)\n\Z")
        self.assertEqual(self.tycho("--version"), result)

    def test_help_goes_to_standard_output(self) -> None:
        result = self.tycho("--help")
        self.assertEqual((result.errors, result.status), ("", 0))
        for word in ("usage: tycho", "-l g=mod", "--exec", "--print-bytecode", "LUA_INIT"):
            self.assertIn(word, result.output)

    @needs_profiler
    def test_help_the_man_page_and_the_reference_list_the_same_flags(self) -> None:
        def flags(entries: list[str]) -> set[str]:
            return set(re.findall(r"--\w[\w-]*", " ".join(entries)))

        in_help = flags(re.findall(r"^  (-.*?)  ", self.tycho("--help").output, re.MULTILINE))
        man_page = (DOCS / "tycho.1").read_text().replace("\\-", "-")
        self.assertIn("--cpu-prof", in_help)
        self.assertEqual(flags(re.findall(r"^\.TP\n(.*)", man_page, re.MULTILINE)), in_help)
        self.assertEqual(flags(re.findall(r"^\| (`--.*?) \|", (DOCS / "reference.md").read_text(), re.MULTILINE)),
                         in_help)

    def test_mistakes_are_named_before_anything_runs(self) -> None:
        for arguments, message in ((["-x"], "unrecognized option '-x'"), (["-iv"], "unrecognized option '-iv'"),
                                   (["-e"], "'-e' needs argument"), (["-l", "-v"], "'-l' needs argument")):
            result = self.tycho("-e", "print 'ran'", *arguments)
            self.expect_failure(result, "tycho: " + message)
            self.assertEqual(result.output, "")

    def test_an_unknown_long_option_is_refused_like_a_short_one(self) -> None:
        short = self.tycho("-x").errors
        self.assertIn("\nusage: tycho [options] [script [args]]\n", short)
        for option, hint in (("--verbose", ""), ("--size=12345", ""), ("--cpu-porf", "did you mean '--cpu-prof'?")):
            result = self.tycho(option, "-e", "print 'ran'")
            self.assertEqual((result.output, result.status), ("", 1))
            expected = short.replace("'-x'", f"'{option}'")
            self.assertIn(result.errors, (expected + (hint and f"tycho: {hint}\n"),
                                          expected + "tycho: this build has no profiler\n"))

    def test_statements_modules_and_warnings_go_in_order(self) -> None:
        self.write("m.lua", "print('loading', x) return {n = 1}")
        self.write("kit-2.lua", "return 'versioned'")
        result = self.tycho("-ex=5", "-e", "warn 'unheard'", "-lm", "-W", "-l", "s=string", "-lkit-2",
                            "-e", "warn 'heard' print(m.n, s == string, kit)")
        self.assertEqual(result, Result("loading\t5\n1\ttrue\tversioned\n", "Lua warning: heard\n"))

    def test_the_collector_starts_generational(self) -> None:
        self.assertEqual(self.tycho("-e", "print(collectgarbage 'incremental')"), Result("generational\n"))

    def test_print_bytecode_lists_and_runs_nothing(self) -> None:
        self.write("a.lua", "local function twice(n) return n * 2 end io.open('ran', 'w')")
        result = self.tycho("--print-bytecode", "a.lua")
        self.assertEqual((result.errors, result.status), ("", 0))
        self.assertIn("twice", result.output)
        self.assertIn("MULTIPLY", result.output)
        self.assertFalse((self.folder / "ran").exists())
        self.assertEqual(self.tycho("--print-bytecode", typed="x =").status, 1)


class Scripts(CommandTest):
    def test_arg_is_centred_on_the_script(self) -> None:
        self.write("a.lua", SHOW_ARG)
        self.assertEqual(self.tycho("-W", "--", "a.lua", "-v", ""),
                         Result("-3=tycho -2=-W -1=-- 0=a.lua 1=-v 2= -v\t\n"))
        self.assertEqual(self.tycho("-e", SHOW_ARG), Result(f"0=tycho 1=-e 2={SHOW_ARG} \n"))

    @needs_profiler
    def test_profiler_flags_stay_out_of_arg(self) -> None:
        self.write("a.lua", SHOW_ARG)
        self.assertEqual(self.tycho("--cpu-prof", "--cpu-prof-dir", "out", "a.lua", "--cpu-prof").output,
                         "-1=tycho 0=a.lua 1=--cpu-prof --cpu-prof\n")

    def test_the_scripts_arguments_come_from_arg(self) -> None:
        self.assertEqual(self.tycho("-e", "arg[2] = 'added'", "-", "a", typed="print(...)"), Result("a\tadded\n"))
        self.expect_failure(self.tycho("-e", "arg = nil", "-"), "tycho: 'arg' is not a table")

    def test_standard_input_is_the_default_script(self) -> None:
        for arguments in ("", "-W", "--", "-lstring"):
            self.assertEqual(self.tycho(*arguments.split(), typed="print 'read'"), Result("read\n"))
        self.assertEqual(self.tycho("-e", "", typed="print 'read'"), Result(""))

    def test_after_two_dashes_one_dash_is_a_file(self) -> None:
        self.write("-", "print 'file'")
        self.assertEqual(self.tycho("--", "-", typed="print 'input'"), Result("file\n"))

    def test_a_first_line_with_a_hash_is_skipped_but_counted(self) -> None:
        self.write("a.lua", "\ufeff#!/usr/bin/env lua\nprint(debug.getinfo(1).currentline)")
        self.assertEqual(self.tycho("a.lua"), Result("2\n"))


class Environment(CommandTest):
    def test_init_runs_first_and_the_versioned_name_wins(self) -> None:
        self.write("init.lua", "x = 'file'")
        self.assertEqual(self.tycho("-eprint(x)", LUA_INIT="x = arg[0]"), Result("tycho\n"))
        self.assertEqual(self.tycho("-eprint(x)", LUA_INIT="error()", LUA_INIT_5_4="@init.lua"), Result("file\n"))
        self.expect_failure(self.tycho("-e", "", LUA_INIT_5_4="error 'bad'"), "tycho: LUA_INIT_5_4:1: bad")

    def test_paths_come_from_the_environment(self) -> None:
        show = "-eprint(package.path) print(package.cpath)"
        path, cpath = self.tycho(show).output.split()
        self.assertIn("/usr/share/lua/5.4/?.lua", path)
        self.assertEqual(self.tycho(show, LUA_PATH="a;;b", LUA_CPATH="c", LUA_CPATH_5_4=";;d").output.split(),
                         [f"a;{path};b", f"{cpath};d"])

    def test_dash_e_ignores_every_variable(self) -> None:
        show = "-eprint(package.path, package.cpath)"
        self.assertEqual(self.tycho("-E", show, LUA_INIT="error()", LUA_PATH="a", LUA_CPATH_5_4="b",
                                    TYCHO_OPTIONS="--cpu-prof --wrong"), self.tycho(show))
        self.assertEqual(list(self.folder.iterdir()), [])
