"""SIGTERM ends a profiled process, whatever its output is waiting for, but lets a slow write finish."""
import json
import os
import select
import signal
import subprocess
import time

from command import TIMEOUT_SECONDS, needs_profiler, signals_a_blocked_call, wait_until
from linked_host import BOTH_PROFILES, PAGE_BYTES, SPIN, LinkedHostTest
from profiles import READY, work


@needs_profiler
class Termination(LinkedHostTest):
    def terminate_when_ready(self, process: "subprocess.Popen[str]") -> None:
        self.expect_line(process, "ready")
        process.terminate()

    def test_a_stalled_stderr_costs_only_the_reports(self) -> None:
        flags = BOTH_PROFILES + " --cpu-top --heap-top"
        process = self.start_host(flags, work("job") + READY + SPIN, self.make_full_pipe())
        self.terminate_when_ready(process)
        self.expect_status(process, -signal.SIGTERM)
        self.expect_both_profiles()

    @signals_a_blocked_call
    def test_it_ends_a_lua_close_or_an_exit_that_waits_for_stderr(self) -> None:
        for ending in ("host.start_timer()", "return 'leave open'"):
            with self.subTest(ending):
                process = self.start_host("--cpu-prof --cpu-top", work("job") + ending, self.make_full_pipe())
                wait_until(self.profiles)
                process.terminate()
                self.expect_status(process, -signal.SIGTERM)
                self.only_profile().unlink()

    def test_a_fifo_without_a_reader_does_not_cost_the_other_file(self) -> None:
        os.mkfifo(self.folder / "fifo")
        process = self.start_host(BOTH_PROFILES + " --cpu-prof-name=fifo", READY + SPIN)
        self.terminate_when_ready(process)
        self.expect_status(process, -signal.SIGTERM)
        self.expect_heap_profile()

    def test_it_ends_a_process_whose_earlier_signal_is_still_being_served(self) -> None:
        process = self.start_host("--heap-prof --cpu-prof-signal=USR2 --cpu-prof-name=a.txt",
                                  f"host.lock_assets() {READY} repeat until host.is_source_wanted() {READY} {SPIN}")
        self.signal_until_source_is_wanted(process)
        process.terminate()
        self.expect_status(process, -signal.SIGTERM)
        self.expect_heap_profile()

    def test_a_sleeping_state_is_read_from_outside(self) -> None:
        process = self.start_host(BOTH_PROFILES, work("job") + READY + "while true do host.sleep(999) end")
        self.terminate_when_ready(process)
        self.expect_status(process, -signal.SIGTERM)
        self.expect_both_profiles()

    def test_states_come_and_go_while_signals_arrive(self) -> None:
        flags = "--cpu-prof-signal=USR2 --heap-prof-signal=USR2 --heap-prof-interval=64"
        source = READY + "while true do assert(host.profile_another_state()) local kept = string.rep('x', 100) end"
        process = self.start_host(flags, source)
        self.expect_line(process, "ready")

        def signal_and_look() -> bool:
            process.send_signal(signal.SIGUSR2)
            return len(self.profiles()) >= 10

        wait_until(signal_and_look)
        process.terminate()
        self.expect_status(process, -signal.SIGTERM)
        for path in self.folder.glob("*profile"):
            self.assertIsInstance(json.loads(path.read_text()), dict)

    def start_large_write(self) -> tuple["subprocess.Popen[str]", int]:
        reader = self.open_fifo("fifo")
        source = "kept = {} for i = 1, 3000 do kept[i] = {} end " + READY + SPIN
        process = self.start_host("--heap-prof --heap-prof-interval=1 --heap-prof-name=fifo", source)
        self.terminate_when_ready(process)
        return process, reader

    def read_page(self, reader: int) -> bytes:
        self.assertTrue(select.select([reader], [], [], TIMEOUT_SECONDS)[0])
        return os.read(reader, PAGE_BYTES)

    def test_a_slow_reader_gets_the_whole_file_despite_a_doubled_signal(self) -> None:
        process, reader = self.start_large_write()
        process.terminate()
        content = b""
        for _ in range(10):  # for longer than a stalled write is waited for
            content += self.read_page(reader)
            time.sleep(0.4)
        self.assertIsNone(process.poll())
        while page := self.read_page(reader):
            content += page
        self.assertGreaterEqual(len(json.loads(content)["samples"]), 3000)
        self.expect_status(process, -signal.SIGTERM)

    def test_a_later_signal_does_not_wait_for_the_file(self) -> None:
        process, reader = self.start_large_write()
        content = b""
        while page := self.read_page(reader):
            content += page
            time.sleep(0.4)
            process.terminate()
        self.assertRaises(ValueError, json.loads, content)
        self.expect_status(process, -signal.SIGTERM)

    def test_signals_are_caught_again_after_the_host_resets_them(self) -> None:
        source = "".join(f"host.reset_signal({number:d}) repeat until host.is_caught({number:d}) "
                         for number in (signal.SIGTERM, signal.SIGUSR2))
        process = self.start_host("--cpu-prof --heapsnapshot-signal=USR2", work("job") + source + READY + SPIN)
        self.assertTrue(select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0])
        process.send_signal(signal.SIGUSR2)
        wait_until(lambda: list(self.folder.glob("*.heapsnapshot")))
        process.terminate()
        self.expect_status(process, -signal.SIGTERM)
        self.expect_jobs("job")

    def test_the_profile_is_written_after_luv_has_closed_its_handle(self) -> None:
        if self.tycho("-lluv", "-e", "").status != 0:
            self.skipTest("luv is not installed")
        process = self.start("--cpu-prof", "-lluv", "-e", "local handle = luv.new_signal() "
                             f"handle:start('sigterm', print) handle:close() luv.run() {work('job')} {READY} {SPIN}")
        self.expect_line(process, "ready")
        process.terminate()
        self.expect_status(process, -signal.SIGTERM)
        self.expect_jobs("job")

    def test_the_profile_is_written_when_luv_raises_the_signal_again(self) -> None:
        if self.tycho("-lluv", "-e", "").status != 0:
            self.skipTest("luv is not installed")
        for start, stop in (("start", "handle:close()"), ("start", "handle:stop()"), ("start", "luv.close(handle)"),
                            ("start", "luv.signal_stop(handle)"), ("start_oneshot", "")):
            with self.subTest(start=start, stop=stop):
                process = self.start("--cpu-prof", "-lluv", "-e", "package.loaded.luv = nil", "-lluv", "-e", f"""
                    local handle = luv.new_signal()
                    luv.signal_{start}(handle, 'sigterm', function()
                        {stop} luv.kill(luv.os_getpid(), 'sigterm') {SPIN}
                    end)
                    {work('job')} {READY} luv.run()""")
                self.expect_line(process, "ready")
                process.terminate()
                self.expect_status(process, -signal.SIGTERM)
                self.expect_jobs("job")
                for profile in self.folder.glob("*.cpuprofile"):
                    profile.unlink()
