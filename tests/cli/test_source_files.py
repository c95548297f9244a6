"""A script means the same however an editor saved it, wherever it lies, and in any locale."""
import json
import re
import subprocess
from typing import Iterator

from command import CommandTest, Result, needs_profiler

BOM = "\ufeff"
SCRIPT = """\
local text = [[
één
two]] .. "\\
" -- a comment
--[[ a longer
one ]] local TITLE, I = 2.5, 0x.8p1
print(#text, TITLE * 2 == 5 and I == 1, 0.1234567890123456789e3 // 1 == 123, debug.getinfo(1, "l").currentline) -- last
"""
HOT_LINE = "local t = os.clock() repeat for _ = 1, 1e6 do local _ = 'é' end until os.clock() - t > 0.03"


def savings(text: str) -> Iterator[tuple[str, int]]:
    """Yields each way to save the text, with the number of lines that were put in front."""
    for mark in ("", BOM):
        for head in ("", "#!/usr/bin/env lua\n", "#\n\n"):
            for ending in ("\n", "\r\n", "\r"):
                for body in (text, text.rstrip("\n")):
                    yield mark + (head + body).replace("\n", ending), head.count("\n")


def loaders(name: str) -> Iterator[tuple[str, ...]]:
    yield (f"{name}.lua",)
    for source in (f"require '{name}'", f"dofile '{name}.lua'", f"assert(loadfile '{name}.lua')()"):
        yield "-e", source


class SourceFiles(CommandTest):
    def save(self, name: str, text: str, encoding: str = "utf-8") -> None:
        (self.folder / name).write_bytes(text.encode(encoding))

    def make_locale(self, language: str, charset: str) -> None:
        subprocess.run(["localedef", "-i", language, "-f", charset, f"./{language}"], cwd=self.folder, check=False,
                       capture_output=True)
        if not (self.folder / language / "LC_NUMERIC").exists():
            self.skipTest("localedef needs the locales package")

    def test_marks_first_lines_and_line_ends(self) -> None:
        for text, added in savings(SCRIPT):
            self.save("app.lua", text)
            for arguments in loaders("app"):
                self.assertEqual(self.tycho(*arguments), Result(f"10\ttrue\ttrue\t{7 + added}\n"), (text, arguments))

    def test_a_file_with_nothing_but_a_mark_or_a_first_line_is_empty(self) -> None:
        for text in ("", BOM, "#", BOM + "#!lua", "#!lua\r"):
            self.save("app.lua", text)
            self.assertEqual(self.tycho("app.lua"), Result(""), text)

    def test_a_dump_may_follow_a_first_line_only_after_an_lf(self) -> None:
        for ending, output in (("\\n", "1\n"), ("\\r\\n", "1\n"), ("\\r", ""), ("\\n\\r", "")):
            dump = f"io.open('app.lua', 'wb'):write('#!lua{ending}', string.dump(load 'print(1)')):close()"
            result = self.tycho("-e", dump, "app.lua")
            self.assertEqual((result.output, result.status), (output, 0 if output else 1), ending)

    def test_names_with_spaces_and_accents(self) -> None:
        (self.folder / "mes données").mkdir()
        self.save("mes données/café 日本.lua", "\nerror('here')")
        for arguments in loaders("mes données/café 日本"):
            errors = self.tycho(*arguments, LC_ALL="C").errors
            self.assertRegex(errors, "^tycho: (./)?mes données/café 日本.lua:2: here\n")

    def test_a_first_line_goes_on_past_a_cr_to_the_first_lf(self) -> None:
        self.save("app.lua", "#!lua\rprint 'skipped'\nprint(debug.getinfo(1, 'l').currentline)")
        self.assertEqual(self.tycho("app.lua"), Result("2\n"))

    def test_utf16_is_named_to_the_user_and_not_to_the_script(self) -> None:
        for encoding, mark in (("utf-16-le", 255), ("utf-16-be", 254)):
            self.save("app.lua", BOM + SCRIPT, encoding)
            message = f"app.lua:1: unexpected symbol near '<\\{mark}>'\n"
            self.assertEqual(self.tycho("-e", "print(loadfile 'app.lua')"), Result(f"nil\t{message}"))
            for arguments in loaders("app"):
                result = self.tycho(*arguments)
                self.assertIn(message, result.errors)
                self.assertIn("tycho: the source is encoded as UTF-16; save it as UTF-8\n", result.errors)
                self.assertEqual(result.status, 1)

    def test_a_locale_with_a_decimal_comma_or_a_dotless_i(self) -> None:
        self.save("app.lua", SCRIPT)
        for language, charset in (("de_DE", "ISO-8859-1"), ("tr_TR", "ISO-8859-9")):
            self.make_locale(language, charset)
            for arguments in loaders("app"):
                result = self.tycho("-e", "assert(os.setlocale('') and ('%.1f'):format(0.5) == '0,5')", *arguments,
                                    LOCPATH=str(self.folder), LC_ALL=language)
                self.assertEqual(result, Result("10\ttrue\ttrue\t7\n"), (language, arguments))

    @needs_profiler
    def test_profiles_place_and_quote_the_right_line(self) -> None:
        name = "mon script é.lua"
        for text, added in savings(HOT_LINE + "\n"):
            if not text.endswith("0.03"):
                continue
            self.save(name, text)
            result = self.tycho("--cpu-top", "--cpu-prof", "--cpu-prof-name=out.cpuprofile", name)
            self.assertRegex(result.errors, f"(?m){name}:{1 + added} +{re.escape(HOT_LINE)}$", text)
            self.assertNotIn(BOM, result.errors)
            nodes = json.loads((self.folder / "out.cpuprofile").read_bytes())["nodes"]
            lines = {tick["line"] for node in nodes if node["callFrame"]["url"] == str(self.folder.resolve() / name)
                     for tick in node.get("positionTicks", [])}
            self.assertEqual(lines, {1 + added}, text)
