"""The zip that cpack makes: its command, its DLLs, and its use with Microsoft's ABI."""
import json
import re
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path
from typing import Union

import wine

MSVC = Path(__file__).resolve().parent / "msvc"


def call(*words: Union[str, Path], cwd: Path) -> str:
    return subprocess.run(words, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout


class PackageTest(unittest.TestCase):
    folder: Path
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        call("cpack", "--config", wine.BUILD / "CPackConfig.cmake", cwd=cls.folder)
        [archive] = cls.folder.glob("tycho-*-win64.zip")
        with zipfile.ZipFile(archive) as opened:
            opened.extractall(cls.folder / "Мои игры 日本")
        cls.prefix = cls.folder / "Мои игры 日本" / archive.stem

    def test_the_command_profiles_a_script_from_any_folder(self) -> None:
        work = self.folder / "some work"
        work.mkdir()
        (work / "busy.lua").write_text("local function fill() return ('x'):rep(1 << 22) end\nkept = fill()\n"
                                       "local function spin() repeat until os.clock() > 0.3 end\nspin()\n")
        run = wine.run(self.prefix / "bin/tycho.exe", "--cpu-prof", "--heap-prof", "busy.lua", cwd=work)
        self.assertEqual(run.returncode, 0, run.stderr)
        [cpu], [heap] = work.glob("*.cpuprofile"), work.glob("*.heapprofile")
        self.assertTrue(json.loads(cpu.read_text())["nodes"])
        self.assertIn("fill", wine.run(self.prefix / "bin/tycho-report.exe", heap.name, cwd=work).stdout)

    def test_the_command_finds_modules_from_its_own_folder(self) -> None:
        (self.prefix / "share/lua/5.4").mkdir(parents=True)
        (self.prefix / "share/lua/5.4/answer.lua").write_text("return 42")
        run = wine.run(self.prefix / "bin/tycho.exe", "-e", "print((require 'answer'))", cwd=self.folder)
        self.assertEqual(run.stdout, "42\n", run.stderr)

    def test_nothing_needs_a_dll_of_the_compiler(self) -> None:
        for program in self.prefix / "bin/lua54.dll", *self.prefix.glob("bin/tycho*"):  # and not the servers' DLLs
            table = call("x86_64-w64-mingw32-objdump", "-p", program, cwd=self.folder)
            for name in re.findall(r"DLL Name: (.*)", table):
                self.assertRegex(name.lower(), r"^(api-ms-win-crt-.*|kernel32|advapi32|ws2_32|lua54)\.dll$", program)

    def test_a_host_with_microsofts_abi(self) -> None:
        imports = {"kernel32": "ExitProcess", "vcruntime140": "__CxxFrameHandler3\n__std_terminate"}
        for name, symbols in imports.items():
            (self.folder / f"{name}.def").write_text(f"LIBRARY {name}.dll\nEXPORTS\n{symbols}\n")
            call("llvm-dlltool", "-m", "i386:x86-64", "-d", f"{name}.def", "-l", f"{name}.lib", cwd=self.folder)
        call("clang++", "--target=x86_64-pc-windows-msvc", "-ffreestanding", "-fexceptions", "-fno-stack-protector",
             "-Wall", "-pedantic", "-Werror", "-DLUA_BUILD_AS_DLL", f"-I{self.prefix}/include/tycho", f"-I{MSVC}",
             "-c", MSVC / "host.cpp", "-o", "host.obj", cwd=self.folder)
        for library in "lua54", "tycho":
            with self.subTest(library):
                host = self.folder / f"{library}_host.exe"
                call("lld-link", "-entry:start", "-subsystem:console", "-nodefaultlib", f"-out:{host}", "host.obj",
                     self.prefix / f"lib/{library}.lib", *(f"{name}.lib" for name in imports), cwd=self.folder)
                run = wine.run(host, env={"WINEPATH": wine.path_of(self.prefix / "bin")})
                self.assertEqual(run.returncode, 0, run.stderr)
