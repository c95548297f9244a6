"""The language, the command and modules, where Windows differs."""
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import wine

HERE = Path(__file__).resolve().parent


class LuaTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def output_of(self, program: str, *arguments: str, **variables: str) -> str:
        run = wine.run(program, *arguments, cwd=self.folder, env=variables)
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        return run.stdout

    def check_script(self, name: str, program: str = "plain_host.exe") -> None:
        self.assertEqual(self.output_of(program, f"dofile [[{wine.path_of(HERE / name)}]]"), "done\n")

    def test_the_standard_library(self) -> None:
        self.check_script("library.lua")

    def test_deep_recursion_fits_in_one_mebibyte(self) -> None:
        self.check_script("recursion.lua")

    def test_a_host_loads_a_module(self) -> None:
        self.check_script("module.lua")

    def test_the_command_loads_a_module(self) -> None:
        self.assertEqual(self.output_of("tycho.exe", str(HERE / "module.lua")), "done\n")

    def test_the_other_libraries_run_lua_and_refuse_a_module_of_another(self) -> None:
        for host in "static_host.exe", "shared_host.exe":
            with self.subTest(host):
                self.check_script("library.lua", host)
                self.assertIn("it calls the Lua in lua54.dll, and this program runs another",
                              self.output_of(host, "print(pcall(require, 'sample'))"))

    def test_search_paths_start_from_the_program(self) -> None:
        path = r"!\lua\?.lua;!\lua\?\init.lua;!\?.lua;!\?\init.lua;" \
               r"!\..\share\lua\5.4\?.lua;!\..\share\lua\5.4\?\init.lua;.\?.lua;.\?\init.lua"
        cpath = r"!\mine\?.dll;!\?.dll;!\..\lib\lua\5.4\?.dll;!\loadall.dll;.\?.dll"
        printed = self.output_of("tycho.exe", "-e", "print(package.path) print(package.cpath)",
                                 LUA_CPATH=r"!\mine\?.dll;;")
        self.assertEqual(printed, f"{path}\n{cpath}\n".replace("!", wine.path_of(wine.BUILD)))

    def test_the_prompt_reads_a_pipe(self) -> None:
        run = wine.run("tycho.exe", "-i", stdin="1 +\n2\nreturn 6 * 7\n")
        self.assertTrue(run.stdout.endswith("> 42\n> \n"), run.stdout)

    def test_the_command_ignores_the_environment_if_told_to(self) -> None:
        self.output_of("tycho.exe", "-E", "-e", "", TYCHO_OPTIONS="--cpu-prof")
        self.assertEqual(list(self.folder.iterdir()), [])
        self.output_of("plain_host.exe", "", TYCHO_OPTIONS="--cpu-prof")
        self.assertEqual([file.suffix for file in self.folder.iterdir()], [".cpuprofile"])

    def test_exec_is_refused_in_one_line(self) -> None:
        run = wine.run("tycho.exe", "--exec", "cmd")
        self.assertEqual(run.returncode, 1)
        self.assertRegex(run.stderr, r"\A[^\n]*'--exec' is not available on Windows[^\n]*\n\Z")

    def test_ctrl_c_stops_a_loop_with_an_error(self) -> None:
        script = "print(pcall(function() print 'ready' while true do end end))"
        with subprocess.Popen(["wine", str(wine.BUILD / "tycho.exe"), "-e", script], env=wine.environment(),
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout is not None
                self.assertEqual(process.stdout.readline(), "ready\n")
                process.send_signal(signal.SIGINT)  # which Wine turns into the console's event
                self.assertEqual(process.wait(wine.TIMEOUT_SECONDS), 0)
                self.assertRegex(process.stdout.read(), r"^false\t.*interrupted!")
            finally:
                process.kill()
