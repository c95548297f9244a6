"""The servers change nothing that their host does."""
import json
import os
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from client import BUSY, ENVIRONMENT, HOST, SANITIZER, TIMEOUT_SECONDS, TYCHO, ServerTest, dial, get, port_of

SCRIPT_HOST = str(Path(HOST).with_name("script_host"))
OWN_COPIES = Path(HOST).with_name("own_copies.so")

# Takes the low descriptors for files, and leaves a line for each in stdio's buffer, to be written at exit.
OPEN_FILES = """
    local files = {}
    for index = 1, 30 do files[index] = assert(io.open("data" .. index, "w+")) files[index]:write "mine" end
"""


class Descriptors(ServerTest):
    def run_host(self, code: str, flags: str = "--inspect=0 --pprof=0") -> str:
        process = subprocess.run([SCRIPT_HOST, flags, code], capture_output=True, text=True, cwd=self.folder,
                                 env=ENVIRONMENT, timeout=TIMEOUT_SECONDS, check=False)
        self.assertEqual(process.returncode, 0, process.stderr)
        return process.stdout

    def expect_files_whole(self) -> None:
        self.assertEqual([path.read_text() for path in self.folder.glob("data*")], ["mine"] * 30)

    @unittest.skipIf(SANITIZER, "under a sanitizer, libuv keeps its pipe for signals")
    def test_a_daemon_keeps_its_files(self) -> None:
        # It forks twice, as daemons do.
        self.run_host("""
            require("tycho.inspector").descriptor()
            if not daemonize(30) then os.exit(wait() == 0) end
            if fork() ~= 0 then os.exit(wait() == 0) end
            for number = 3, 32 do assert(write(number, "mine")) end""")
        self.expect_files_whole()

    @unittest.skipIf(SANITIZER, "under a sanitizer, libuv keeps its pipe for signals")
    def test_descriptors_that_are_closed_under_a_running_server_are_let_go(self) -> None:
        for start in ("", "if fork() ~= 0 then os.exit(wait() == 0) end"):
            for ending in ("", "os.exit(true)", "require('tycho.inspector').stop() os.exit(true)"):
                with self.subTest(start=start, ending=ending):
                    self.run_host(f"require('tycho.inspector').descriptor() {start} close(3, 255) {OPEN_FILES}"
                                  f"print 'running' {ending}")
                    self.expect_files_whole()

    @unittest.skipIf(SANITIZER, "under a sanitizer, libuv keeps its pipe for signals")
    def test_such_a_host_survives_being_stopped_and_continued(self) -> None:
        program = self.start(SCRIPT_HOST, "--inspect=0", "io.read() close(3, 255) print 'closed' io.read()")
        self.assertEqual(get(port_of(program.read_url()), "/json")[0], 200)
        time.sleep(0.2)  # until the server has closed that connection
        program.type("")
        self.assertEqual(program.read_line(), "closed")
        program.process.send_signal(signal.SIGSTOP)
        os.waitpid(program.process.pid, os.WUNTRACED)
        program.process.send_signal(signal.SIGCONT)
        program.type("")
        self.assertEqual(program.process.wait(TIMEOUT_SECONDS), 0)

    def test_a_stopped_server_leaves_no_descriptor(self) -> None:
        output = self.run_host("""
            local function count()
                local first, last = open "data", 0
                for _ = 1, 20 do last = open "data" end
                close(first, last)
                return last
            end
            local inspector, before = require "tycho.inspector", count()
            inspector.start { address = 0 }
            local during = count()
            inspector.stop()
            print(during > before, count() - before)""", flags="")
        self.assertEqual(output, "true\t2\n" if SANITIZER else "true\t0\n")

    def test_a_closed_standard_stream_stays_free(self) -> None:
        program = self.start(SCRIPT_HOST, "", """
            close(0, 0)
            local inspector = require "tycho.inspector"
            inspector.start { address = 0 }
            inspector.descriptor()
            repeat until done
            print(open "data")""")
        client = self.connect(program.read_url())
        client.evaluate("done = true")
        self.assertEqual((program.read_line(), program.process.wait(TIMEOUT_SECONDS)), ("0", 0))

    @unittest.skipIf(SANITIZER == "thread", "TSan allows no threads after fork")
    def test_a_child_holds_neither_the_port_nor_a_client(self) -> None:
        program = self.start(SCRIPT_HOST, "--inspect=0", """
            repeat until done
            if fork() == 0 then io.read() os.exit(true) end
            require("tycho.inspector").stop()
            print "stopped" wait()""")
        url = program.read_url()
        client = self.connect(url)
        client.evaluate("done = true")
        self.assertEqual((program.read_line(), client.read_close_code(), client.stream.read()), ("stopped", 1001, b""))
        program.read_url()  # the child's own
        self.assertRaises(ConnectionRefusedError, dial, port_of(url))
        program.type("")
        self.assertEqual(program.process.wait(TIMEOUT_SECONDS), 0)


class HostCode(ServerTest):
    def test_the_source_callback_may_wait_for_a_lock_that_lua_runs_under(self) -> None:
        program = self.start(SCRIPT_HOST, "--inspect=0", """
            lock_assets() print "locked"
            repeat until io.open "asked"
            for _ = 1, 100 do print "frame" end
            unlock_assets()
            repeat until done""")
        client = self.connect(program.read_url())
        self.assertEqual(program.read_line(), "locked")
        request = client.send("Debugger.enable")
        self.assertEqual(program.read_line(), "asked for source")
        (self.folder / "asked").touch()
        self.assertEqual({program.read_line() for _ in range(100)}, {"frame"})
        client.reply(request)
        (script,) = client.take_events("Debugger.scriptParsed")
        source = client.call("Debugger.getScriptSource", scriptId=script["scriptId"])["scriptSource"]
        self.assertEqual(source, "-- from the archive")

    def test_the_state_closes_under_that_lock(self) -> None:
        program = self.start(SCRIPT_HOST, "--inspect=0", "lock_assets() print 'locked' repeat until io.open 'asked'")
        client = self.connect(program.read_url())
        self.assertEqual(program.read_line(), "locked")
        client.send("Debugger.enable")
        self.assertEqual(program.read_line(), "asked for source")
        (self.folder / "asked").touch()
        self.assertEqual(program.process.wait(TIMEOUT_SECONDS), 0)

    def test_a_host_may_wait_for_a_client_under_that_lock(self) -> None:
        program = self.start(SCRIPT_HOST, "--heap-top=1", """
            lock_assets() require("tycho.inspector").start { address = 0, wait = true } unlock_assets() print "ran" """)
        client = self.connect(program.read_url())
        client.call("Debugger.enable")
        client.send("Runtime.runIfWaitingForDebugger")
        self.assertIn("ran", program.output.read())

    def test_a_long_reply_is_sent_whole_before_the_program_ends(self) -> None:
        for ending in ("", "os.exit(0)"):
            client = self.connect(self.serve(f"print 'ready' repeat until done {ending}")[1])
            request = client.send("Runtime.evaluate", returnByValue=True, expression="""
                local rows = {} for index = 1, 20 do rows[index] = ("x"):rep(1000000) end done = true return rows""")
            self.assertEqual(len(client.reply(request)["result"]["result"]["value"]), 20)

    def test_a_thread_that_is_cancelled_leaves_no_lock_held(self) -> None:
        program = self.start(SCRIPT_HOST, "", "serve_on_cancelled_thread() print 'ran'")
        self.assertEqual((program.process.wait(TIMEOUT_SECONDS), program.read_line()), (0, "ran"))

    def test_what_is_printed_just_before_exit_reaches_the_console(self) -> None:
        client = self.connect(self.serve("print 'ready' repeat until done print 'last' os.exit(0)")[1])
        client.call("Runtime.enable")
        client.evaluate("done = true")
        self.assertIn(b'"last"', client.stream.read())


class Libraries(ServerTest):
    def test_a_plug_in_that_holds_tycho_can_be_loaded_again_and_again(self) -> None:
        program = self.start(str(Path(HOST).with_name("plugin_host")), str(Path(HOST).with_name("plugin.so")))
        self.assertEqual(program.process.wait(TIMEOUT_SECONDS), 0, program.errors.read())

    def test_each_is_loaded_only_for_a_server_that_needs_it(self) -> None:
        code = "local maps = io.open('/proc/self/maps'):read 'a' print(maps:match 'libuv', maps:match 'libcjson')"
        for flag, loaded in {"-E": "nil\tnil", "--pprof=0": "libuv\tnil", "--inspect=0": "libuv\tlibcjson"}.items():
            self.assertEqual(self.start(TYCHO, flag, "-e", code).read_line(), loaded)

    def test_a_module_keeps_its_own_copies(self) -> None:
        url = self.serve(f"package.cpath = '{OWN_COPIES.parent}/?.so' {BUSY}")[1]
        self.assertEqual(self.connect(url).evaluate("(require 'own_copies')")["value"], "7 own")

    @unittest.skipIf(SANITIZER, "a sanitizer needs the libraries in the program's own namespace")
    def test_the_server_does_not_use_the_copies_of_its_host(self) -> None:
        program = self.start(TYCHO, "--inspect=0", "-e", BUSY, LD_PRELOAD=str(OWN_COPIES))
        url = program.read_url()
        self.assertEqual(self.connect(url).evaluate("6 * 7")["value"], 42)
        self.assertEqual(len(json.loads(get(port_of(url), "/json")[1])), 1)

    def test_one_that_cannot_be_loaded_is_named_and_the_program_runs(self) -> None:
        shutil.copy(TYCHO, self.folder)
        (cjson,) = Path(TYCHO).parent.glob("libtycho-cjson-*")
        (libuv,) = Path(TYCHO).parent.glob("libtycho-uv-*")
        for library, flag, words in ((cjson, "--inspect=0", "tycho: --inspect needs cJSON: "),
                                     (cjson, "--pprof=0", "pprof listening on "),
                                     (libuv, "--pprof=0", "tycho: --inspect and --pprof need libuv: ")):
            (self.folder / library.name).write_text("damaged")
            program = self.start(str(self.folder / "tycho"), flag, "-e", "print 'ran'")
            self.assertEqual((program.read_line(), program.errors.readline()[:len(words)]), ("ran", words))
