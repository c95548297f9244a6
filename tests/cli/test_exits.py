"""However a profiled host exits or closes its state, it keeps its status, and gets every file that can be written."""
import json
import os
import signal
import subprocess
import time
import unittest

from command import HAS_TSAN, needs_profiler, wait_until
from linked_host import BOTH_PROFILES, SPIN, LinkedHostTest
from profiles import READY, work

HANDLER_STATUS = 3


@needs_profiler
class ExitInAHandler(LinkedHostTest):
    def test_inside_malloc(self) -> None:
        self.expect_status(self.start_host(BOTH_PROFILES, work("job") + "host.signal_in_malloc()"), HANDLER_STATUS)
        self.expect_both_profiles()

    def test_inside_malloc_with_a_one_shot_handler(self) -> None:
        source = work("job") + "host.use_one_shot_handler() host.signal_in_malloc()"
        self.expect_status(self.start_host(BOTH_PROFILES, source), HANDLER_STATUS)
        self.expect_both_profiles()

    def test_while_the_allocator_moves_a_block(self) -> None:
        source = "local t = {} for i = 1, 1e4 do t[i] = {} end host.signal_in 'allocator' " \
                 "for _ = 1, 1000 do table.insert(t, string.rep('x', 2000)) collectgarbage() end"
        self.expect_status(self.start_host(BOTH_PROFILES, work("job") + source), HANDLER_STATUS)
        self.expect_both_profiles()

    @unittest.skipIf(HAS_TSAN, "ThreadSanitizer holds its own locks across fork()")
    def test_while_the_thread_holds_all_our_locks(self) -> None:
        self.expect_status(self.start_host(BOTH_PROFILES, "host.signal_in 'fork' host.fork_and_wait()"), HANDLER_STATUS)

    @unittest.skipIf(HAS_TSAN, "ThreadSanitizer delivers signals only at the calls that it intercepts")
    def test_at_any_moment_of_a_program_that_only_allocates(self) -> None:
        for _ in range(15):
            process = self.start_host("--heap-prof --heap-prof-interval=1024", READY + "while true do local _ = {} end")
            self.expect_line(process, "ready")
            time.sleep(0.02)
            process.send_signal(signal.SIGUSR1)
            self.expect_status(process, HANDLER_STATUS)
        self.assertEqual(len(list(self.folder.glob("*.heapprofile"))), 15)

    def test_while_lua_close_writes_a_file(self) -> None:
        flags = BOTH_PROFILES + " --cpu-prof-name=a.txt"
        process = self.start_host(flags, work("job") + "host.signal_in 'source callback'")
        self.expect_status(process, HANDLER_STATUS)
        self.assertIn("job", (self.folder / "a.txt").read_text())
        self.expect_heap_profile()

    def test_while_stderr_is_stalled(self) -> None:
        process = self.start_host(BOTH_PROFILES + " --cpu-top", work("job") + READY + SPIN, self.make_full_pipe())
        self.expect_line(process, "ready")
        process.send_signal(signal.SIGUSR1)
        self.expect_status(process, HANDLER_STATUS)
        self.expect_both_profiles()


@needs_profiler
class OrdinaryEndings(LinkedHostTest):
    @unittest.skipIf(HAS_TSAN, "ThreadSanitizer has a thread of its own")
    def test_the_process_ends_with_the_hosts_last_thread(self) -> None:
        self.expect_status(self.start_host(BOTH_PROFILES, work("job") + "return 'end thread'"), 0)
        self.expect_both_profiles()

    @unittest.skipIf(HAS_TSAN, "ThreadSanitizer has a thread of its own")
    @unittest.skipUnless(os.environ.get("TYCHO_HAS_SERVER") == "1", "this build has no server")
    def test_a_server_does_not_keep_it_alive(self) -> None:
        self.expect_status(self.start_host("--pprof=unix:server.sock", "return 'end thread'"), 0)
        self.assertFalse((self.folder / "server.sock").exists())

    def test_blocked_signals_and_idle_handlers_do_not_keep_garbage_live(self) -> None:
        garbage = "collectgarbage 'stop' for _ = 1, 20 do local _ = ('x'):rep(1e6) end "
        for ending in (f"host.block_signal({signal.SIGUSR1:d}) os.exit(0)", "host.use_one_shot_handler() os.exit(0)",
                       f"host.block_signal({signal.SIGTERM:d}) return 'leave open'",
                       "host.use_one_shot_handler() return 'leave open'"):
            with self.subTest(ending):
                self.expect_status(self.start_host("--heap-prof --heap-prof-name=a.folded", garbage + ending), 0)
                profile = self.folder / "a.folded"
                self.assertLess(sum(int(line.split()[-1]) for line in profile.read_text().splitlines()), 5e6)
                profile.unlink()

    def test_exit_waits_for_a_reader_that_comes_late(self) -> None:
        os.mkfifo(self.folder / "fifo")
        process = self.start("--cpu-prof", "--cpu-prof-name=fifo", "-e", READY + "os.exit(5)")
        self.expect_line(process, "ready")
        self.assertRaises(subprocess.TimeoutExpired, process.wait, 3)
        self.assertIn("nodes", json.loads((self.folder / "fifo").read_text()))
        self.expect_status(process, 5)

    def test_a_source_callback_that_waits_for_the_host_holds_nothing_up(self) -> None:
        # Another thread writes a heap profile only while the VM is blocked.
        for kind, job in (("cpu", work("job")), ("heap", "kept = string.rep('x', 1000) host.sleep(500)")):
            with self.subTest(kind):
                source = (f"host.lock_assets() {READY} repeat {job} until host.is_source_wanted() {READY} "
                          "assert(host.profile_another_state()) host.fork_and_wait()")
                process = self.start_host(f"--{kind}-prof-signal=USR2 --{kind}-prof-interval=100 "
                                          f"--{kind}-prof-name={kind}.txt", source)
                self.signal_until_source_is_wanted(process)
                self.expect_line(process, "closed")
                # The host exits once its input ends, without waiting for a writer that has been given up on.
                wait_until(lambda: any(path.stat().st_size > 0 for path in self.folder.glob(f"{kind}*.txt")))
                self.expect_status(process, 0)

    def test_nothing_is_written_to_a_data_file_that_took_a_standard_descriptor(self) -> None:
        for number, flags in ((2, "--cpu-top --heap-top"), (2, "--cpu-prof --cpu-prof-name=/dev/full"),
                              (2, "--cpu-prof --cpu-prof-name=/dev/stderr"),
                              (1, "--heap-prof --heap-prof-name=/dev/stdout"),
                              (1, "--cpu-prof --cpu-prof-name=/dev/fd/1")):
            with self.subTest(flags):
                self.write("data", "the daemon's own")
                self.expect_status(self.start_host(flags, f"assert(host.reuse_descriptor({number}, 'data'))"), 0)
                self.assertEqual((self.folder / "data").read_text(), "the daemon's own")
