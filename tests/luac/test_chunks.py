"""Chunks that the real luac5.4 and lua5.4 write load everywhere, and do what they do on lua5.4."""
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
TYCHO = str(Path(os.environ.get("TYCHO", FOLDER.parents[1] / "build/tycho")).absolute())
SAMPLE = (FOLDER / "sample.lua").read_text("utf-8")
BOTH_WAYS: list[list[str]] = [[], ["-s"]]
needs_profiler = unittest.skipIf(os.environ.get("TYCHO_HAS_PROFILER") == "0", "built without the profiler")


class ChunkTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_command(self, *command: str, typed: bytes = b"") -> bytes:
        result = subprocess.run(command, input=typed, capture_output=True, cwd=self.folder, timeout=120, check=False)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return result.stdout

    def compile(self, source: str, *flags: str, name: str = "app") -> bytes:
        (self.folder / f"{name}.lua").write_text(source, "utf-8")
        self.run_command("luac5.4", *flags, "-o", f"{name}.luac", f"{name}.lua")
        return (self.folder / f"{name}.luac").read_bytes()

    def expect_as_on_lua(self, *arguments: str, typed: bytes = b"") -> None:
        expected = self.run_command("lua5.4", *arguments, typed=typed)
        self.assertNotEqual(expected, b"")
        self.assertEqual(self.run_command(TYCHO, *arguments, typed=typed), expected)

    def test_every_way_to_load(self) -> None:
        for flags in BOTH_WAYS:
            self.compile(SAMPLE, *flags)
            self.expect_as_on_lua("-e", """
                print(dofile "app.luac")
                print(loadfile("app.luac", "b")())
                print(loadfile("app.luac", "t"))
                package.path = "./?.luac"
                print(require "app")
                local file, calls = io.open("app.luac", "rb"), 0
                print(load(function() calls = calls + 1 collectgarbage("step") return file:read(1) end)())
                print(calls, load(string.dump(loadfile "app.luac"))())""")

    def test_the_command(self) -> None:
        chunk = self.compile("print(#arg, ...)")
        (self.folder / "script").write_bytes(b"#!/usr/bin/env lua\n" + chunk)
        self.expect_as_on_lua("app.luac", "one", "two")
        self.expect_as_on_lua("script", "one")
        self.expect_as_on_lua("-", "one", typed=chunk)

    def test_files_that_luac_has_combined_keep_their_names_through_a_dump(self) -> None:
        first = self.compile("function fail() error 'here' end", name="first")
        second = self.compile("print(pcall(fail)) print(debug.getinfo(1, 'S').source)", name="second")
        # Debian's luac5.4 crashes when it is given two files, so this writes what it would have.
        code = bytes.fromhex("51000000 4f000000 44000101 4f800000 44000101 46000101")
        start = b"\x88=(luac)\x80\x80\0\1\2\x86" + code
        both = first[:32] + start + b"\x80\x81\1\0\0\x82" + first[32:] + second[32:] + b"\x80\x80\x80\x81\x85_ENV"
        (self.folder / "both.luac").write_bytes(both.replace(b"\x81\1\0\0\x81", b"\x81\0\0\0\x81")
                                                    .replace(b"\x81\1\0\0\x80", b"\x81\0\0\0\x80"))
        self.expect_as_on_lua("-e", "dofile 'both.luac' load(string.dump(loadfile 'both.luac'))()")

    def test_a_dumped_function_with_upvalues(self) -> None:
        for strips in ("false", "true"):
            dump = self.run_command("lua5.4", "-e", "local a, b; io.write(string.dump(function(x) b = (b or 0) + x "
                                    f"return type(a), b end, {strips}))")
            self.expect_as_on_lua("-e", """local f = load(io.read "a")
                for index = 1, 4 do local name, value = debug.getupvalue(f, index) print(name, type(value)) end
                debug.setupvalue(f, 1, 5) debug.setupvalue(f, 2, _G) print(f(2)) print(f(3))""", typed=dump)

    def test_what_the_debug_library_sees(self) -> None:
        self.compile(SAMPLE)
        self.expect_as_on_lua("-e", """local main = loadfile "app.luac"
            debug.sethook(function(event, line)
                local frame, names = debug.getinfo(2, "nSlutf"), {}
                if frame.short_src ~= "app.lua" then return end
                for index = 1, 20 do names[index] = (debug.getlocal(2, index) or ""):match "^%a+" or "" end
                local lines = {}
                for active in pairs(debug.getinfo(frame.func, "L").activelines) do lines[#lines + 1] = active end
                table.sort(lines)
                print(event, line, frame.name, frame.namewhat, frame.linedefined, frame.lastlinedefined, frame.nups,
                      frame.nparams, frame.isvararg, table.concat(names, " "), table.concat(lines, " "))
            end, "lr")
            main()""")

    def test_large_functions(self) -> None:
        """They have long operands, keys in registers, and so many instructions that their jumps are made far."""
        items = ",".join(f"{index}.5" for index in range(140_000))
        fields = ",".join(f"k{index}='v{index}'" for index in range(600))
        self.compile(f"""local items, fields, sum = {{{items}}}, {{{fields}}}, 0
            ::again::
            if sum < 1e6 then {"sum = sum + 2 " * 200_000} goto again end
            for index = 1, #items do sum = sum + items[index] end
            print(sum, fields.k599, ("x"):rep(2), pcall(function() return fields.absent.k1 end))""", "-s")
        self.expect_as_on_lua("-e", "dofile 'app.luac'")

    def test_a_frame_that_is_full(self) -> None:
        names = ", ".join(f"v{index}" for index in range(199))
        self.compile(f"local {names} = {{}} print({'1, ' * 50} ({{x = 1, y = 2, z = 3, w = {{4}}}}).w[1])")
        self.expect_as_on_lua("app.luac")

    def test_a_local_that_is_not_read_again_lives_until_its_function_returns(self) -> None:
        source = """local weak = setmetatable({}, {__mode = "v"})
            local function look() collectgarbage() print(weak[1] ~= nil) end
            local watcher = setmetatable({}, {__close = look, __newindex = look})
            local function falls_off() local guard <close> = watcher local kept = {} weak[1] = kept end
            local function leaves_early(n)
                local guard <close> = watcher
                if n then local kept = {} weak[1] = kept return end
            end
            local function returns_a_local(n) local guard <close> = watcher local kept = {} weak[1] = kept return n end
            local function stores_a_constant() local kept = {} weak[1] = kept watcher.key = "text" end
            for n = 1, 5 do falls_off() leaves_early(n) returns_a_local(n) stores_a_constant() end"""
        for flags in BOTH_WAYS:
            self.compile(source, *flags)
            self.assertEqual(self.run_command(TYCHO, "app.luac"), b"true\n" * 20)

    def test_damage_is_never_a_crash(self) -> None:
        for flags in BOTH_WAYS:
            self.compile(SAMPLE, *flags)
            self.assertEqual(self.run_command(TYCHO, str(FOLDER / "damage.lua"), "app.luac"), b"true\ttrue\n")

    def test_the_translation_is_as_good_as_the_compilers(self) -> None:
        source = """local p, q = ...
            for index = 1, 10 do q.x = index end
            return {x = 1000 - p, y = {p, q, {z = p < 5000 and q or nil}}, w = p[300]}""".replace("\n", " ")
        for flags in BOTH_WAYS:
            self.compile(source, *flags)
            listings = [self.run_command(TYCHO, "--print-bytecode", name) for name in ("app.lua", "app.luac")]
            compiled, translated = (re.findall(rb"\] +([A-Z_]+)", listing) for listing in listings)
            self.assertIn(b"NEW_RECORD", translated)
            self.assertEqual(translated, compiled)

    def test_functions_have_their_names(self) -> None:
        self.compile(SAMPLE)
        listings = [self.run_command(TYCHO, "--print-bytecode", name) for name in ("app.lua", "app.luac")]
        compiled, translated = (re.findall(rb"(?m)^function .*", listing) for listing in listings)
        self.assertIn(b"function Account:deposit <app.lua:5,9>", translated)
        self.assertEqual(translated, compiled)

    @needs_profiler
    def test_coverage_is_that_of_the_source(self) -> None:
        self.compile(SAMPLE)
        for name in ("app.lua", "app.luac"):
            self.run_command(TYCHO, f"--coverage={name}.info", name)
        compiled, translated = ((self.folder / f"{name}.info").read_text() for name in ("app.lua", "app.luac"))
        self.assertIn("FNDA:2,Account:deposit", translated)
        self.assertEqual(translated, compiled)
