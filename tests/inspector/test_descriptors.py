"""A process that has run out of file descriptors."""
import os
import resource
import time
from pathlib import Path

from client import HOST, TYCHO, Program, ServerTest, ask, get, head, port_of

HOARD = """hoard = {}
function take_all() for file in function() return (io.open "/dev/null") end do hoard[#hoard + 1] = file end end
function give_back(count) for _ = 1, count or #hoard do table.remove(hoard):close() end end
""".replace("\n", " ")


def cpu_seconds(program: Program) -> float:
    fields = Path(f"/proc/{program.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Descriptors(ServerTest):
    def start_limited(self, *command: str) -> Program:
        return self.start("sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", *command)

    def test_starting_fails_with_the_cause_and_works_later(self) -> None:
        causes = set()
        for spare in range(14):
            program = self.start_limited(TYCHO, "-e", HOARD + f"""
                local inspector = require "tycho.inspector"
                take_all() give_back({spare})
                local url, cause = inspector.start {{ address = 0 }}
                give_back()
                print(cause) print(url or inspector.start {{ address = 0 }}) while true do end""")
            causes.add(program.read_line())
            self.assertEqual(self.connect(program.read_line()).evaluate("1")["value"], 1)
            program.process.terminate()
        self.assertLessEqual({"Too many open files", "nil"}, causes)

    def test_clients_are_served_and_new_ones_cause_no_spinning(self) -> None:
        program = self.start_limited(HOST)
        url = program.read_url()
        client = self.connect(url)
        self.assertEqual(client.evaluate(HOARD + "take_all() return #hoard > 0")["value"], True)
        # libuv keeps one descriptor spare, to turn clients away with. Lowering the limit takes even that from it.
        for limit in (64, 3):
            resource.prlimit(program.process.pid, resource.RLIMIT_NOFILE, (limit, 64))
            with ask(port_of(url), head("/json/version")):
                before = cpu_seconds(program)
                time.sleep(0.5)
                self.assertLess(cpu_seconds(program) - before, 0.1)
                for method in ("Profiler.enable", "Profiler.start", "HeapProfiler.startSampling", "Debugger.enable",
                               "HeapProfiler.takeHeapSnapshot", "HeapProfiler.stopSampling", "Profiler.stop"):
                    client.call(method)
        resource.prlimit(program.process.pid, resource.RLIMIT_NOFILE, (64, 64))
        client.evaluate("give_back()")
        self.assertEqual(get(port_of(url), "/debug/pprof/heap")[0], 200)
