"""tools/check_layers.py reports each kind of fault, in a small tree that is made for the purpose."""
import runpy
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "tools/check_layers.py"
find_problems = runpy.run_path(str(SCRIPT))["find_problems"]


class CheckLayers(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)
        self.table = {
            "base": "",
            "vm/object": "vm/heap",
            "vm/heap": "vm/object",
            "vm/observe": "vm/object",
            "inspector/net/libuv": "vm/observe",
        }
        self.write("base/linux/os.c", "#include <sys/prctl.h>\npthread_t thread;")
        self.write("vm/object/state.h", '#include "vm/heap/heap.h"')
        self.write("vm/heap/heap.h", '#include "vm/object/state.h"')
        self.write("vm/observe/frames.h", "#include <stdint.h> // and no pthread_t")
        self.write("inspector/net/libuv/loop.c", '#include "vm/observe/frames.h"\n#include <uv.h>')

    def write(self, file: str, text: str) -> None:
        (self.root / file).parent.mkdir(parents=True, exist_ok=True)
        (self.root / file).write_text(text)

    def assert_one_problem(self, text: str) -> None:
        problems = list(find_problems(self.root, self.table))
        self.assertEqual(len(problems), 1, problems)
        self.assertIn(text, problems[0])

    def test_a_sound_tree_has_no_problem(self) -> None:
        self.assertEqual(list(find_problems(self.root, self.table)), [])

    def test_each_forbidden_line(self) -> None:
        for line, problem in [
            ('#include "vm/observe/frames.h"', "vm/heap/ may not include vm/observe/frames.h"),
            ("#include <vm/observe/frames.h>", "vm/heap/ may not include vm/observe/frames.h"),
            ('#include "../observe/frames.h"', "../observe/frames.h is not written from the repository's root"),
            ("#include <uv.h>", "vm/heap/ may not include <uv.h>"),
            ("#include <cjson/cJSON.h>", "vm/heap/ may not include <cjson/cJSON.h>"),
            ("#include <sys/epoll.h>", "<sys/epoll.h> is not in C11 or POSIX"),
            ('open("/proc/self/stat", 0);', '"/proc is not in C11 or POSIX'),
            ("pthread_mutex_lock(&lock);", "pthread_mutex_lock belongs in base/"),
            ("clock_gettime(clock, &now);", "clock_gettime belongs in base/"),
            ("return status.st_mtim;", "st_mtim belongs in base/"),
        ]:
            with self.subTest(line):
                self.write("vm/heap/pages.c", f"\n{line}")
                self.assert_one_problem(f"vm/heap/pages.c:2: {problem}")

    def test_the_rest_of_base_is_for_every_system(self) -> None:
        self.write("base/fork.c", "#ifdef __linux__")
        self.assert_one_problem("__linux__ is not in C11 or POSIX")

    def test_a_header_that_hands_on_vm_internals(self) -> None:
        self.write("vm/observe/frames.h", '#include "vm/object/state.h"')
        self.assert_one_problem("vm/observe/frames.h is internal to the VM")

    def test_a_cycle_in_the_table(self) -> None:
        self.table["vm/heap"] += " inspector/net/libuv"
        self.assert_one_problem("the table has a cycle")

    def test_a_folder_without_a_row(self) -> None:
        self.write("debugger/step.c", "")
        self.assert_one_problem("debugger/ has no row")

    def test_a_row_without_a_folder(self) -> None:
        self.table["vm/jit"] = ""
        self.assert_one_problem("the table names vm/jit/")

    def test_a_folder_that_is_too_full(self) -> None:
        for number in range(40):
            self.write(f"vm/heap/part{number}.c", "")
        self.assert_one_problem("vm/heap/ has 41 files")

    def test_a_problem_fails_the_command(self) -> None:
        result = subprocess.run([sys.executable, SCRIPT, self.root], capture_output=True, text=True)
        self.assertEqual(result.returncode, 1)
        self.assertIn("which has no sources", result.stdout)
