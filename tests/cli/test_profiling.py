"""The profiler's flags, through every way in which a process starts, forks and ends."""
import json
import resource
import signal
import subprocess
import time
from pathlib import Path

from command import ENVIRONMENT, TIMEOUT_SECONDS, TYCHO, Result, needs_profiler, signals_a_blocked_call, wait_until
from profiles import READY, ProfilingTest, read_stacks, work


def has_sampler(pid: int) -> bool:
    return any(path.read_text() == "tycho-sampler\n" for path in Path(f"/proc/{pid}/task").glob("*/comm"))


@needs_profiler
class Files(ProfilingTest):
    def test_the_default_name_is_nodes_and_the_script_has_its_absolute_path(self) -> None:
        self.write("app.lua", "\n" + work("job"))
        self.assertEqual(self.tycho("--cpu-prof", "app.lua"), Result(""))
        self.assertRegex(self.only_profile().name, r"^CPU\.\d{8}\.\d{6}\.\d+\.0\.001\.cpuprofile$")
        self.assertIn("(main chunk);job", read_stacks(self.only_profile()))
        frames = {(frame["url"], frame["lineNumber"]) for node in json.loads(self.only_profile().read_text())["nodes"]
                  if (frame := node["callFrame"])["functionName"] == "job"}
        self.assertEqual(frames, {(str(self.folder.resolve() / "app.lua"), 1)})

    def test_folders_are_made_and_pid_is_expanded(self) -> None:
        self.tycho("--cpu-prof", "--diagnostic-dir=other", "--cpu-prof-dir", "a/b", "--cpu-prof-name=${pid}.cpuprofile",
                   "-e", "")
        self.assertRegex(str(self.only_profile().relative_to(self.folder)), r"^a/b/\d+\.cpuprofile$")

    def test_a_second_run_replaces_a_named_file(self) -> None:
        for job in ("job1", "job2"):
            self.tycho("--cpu-prof", "--cpu-prof-name=a.cpuprofile", "-e", work(job))
        self.expect_jobs("job2")

    def test_the_processes_of_one_exec_do_not_replace_each_others(self) -> None:
        self.write("a.lua", work("job1"))
        self.write("b.lua", work("job2"))
        (self.folder / "elsewhere").mkdir()
        self.tycho("--cpu-prof", "--cpu-prof-name=a b.cpuprofile", "--exec", "sh", "-c",
                   "lua a.lua && cd elsewhere && lua ../b.lua")
        self.expect_jobs("job1", "job2")
        self.assertEqual({path.parent for path in self.profiles()}, {self.folder})

    def test_a_mistake_is_one_line_and_nothing_runs(self) -> None:
        self.assertEqual(self.tycho("--cpu-prof", "--cpu-prof-interval=fast", "-e", "print(1)"), Result(
            "", "tycho: --cpu-prof-interval needs a whole number from 1 to 4294967295, not 'fast'\n", 1))

    def test_a_forgotten_name_does_not_cost_the_script(self) -> None:
        self.write("app.lua", "print(1)")
        for kind in ("cpu", "heap"):
            self.assertEqual(self.tycho(f"--{kind}-prof", f"--{kind}-prof-name", "app.lua"), Result(
                "", f"tycho: --{kind}-prof-name needs a name for the profile, not the script 'app.lua'\n", 1))
        self.assertEqual((self.folder / "app.lua").read_text(), "print(1)")

    def test_a_folder_that_cannot_be_written_stops_the_command_before_the_script(self) -> None:
        self.write("file", "")
        for flags in (["--cpu-prof"], ["--heap-prof"], ["--cpu-prof-signal=USR2"]):
            for program in (["-e", "print(1)"], ["--exec", "echo", "1"]):
                result = self.tycho(*flags, "--diagnostic-dir=file/below", *program)
                self.assertEqual((result.output, result.status, result.errors.count("\n")), ("", 1, 1))
                self.assertIn("file/below", result.errors)

    def test_a_full_disk_is_reported_and_leaves_no_half_file(self) -> None:
        def allow_only_small_files() -> None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        process = subprocess.run([TYCHO, "--cpu-prof", "--cpu-prof-name=a.cpuprofile", "-e", work("job")],
                                 cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True, check=False,
                                 preexec_fn=allow_only_small_files, timeout=TIMEOUT_SECONDS)
        self.assertRegex(process.stderr, r"^tycho: cannot write '.*/a\.cpuprofile': File too large\n$")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_odd_bytes_in_names_stay_text(self) -> None:
        self.write("app.lua", r"""local body = "function() local t = os.clock() repeat until os.clock() - t > 0.08 end"
            load('local t = {["job\\"\\1\\255"] = ' .. body .. '} select(2, next(t))()', '@a"\n\xff.lua')()""")
        self.assertEqual(self.tycho("--cpu-prof", "app.lua"), Result(""))
        urls = {node["callFrame"]["url"] for node in json.loads(self.only_profile().read_text("utf-8"))["nodes"]}
        self.assertIn('a"\n\ufffd.lua', urls)

    def test_cpu_top_quotes_the_hot_line_and_writes_no_file(self) -> None:
        result = self.tycho("--cpu-top=3", "-e", "local t = os.clock()\nrepeat for _ = 1, 1e4 do end -- hot\n"
                            "until os.clock() - t > 0.1")
        self.assertIn("repeat for _ = 1, 1e4 do end -- hot", result.errors)
        self.assertEqual((result.output, result.status, self.profiles()), ("", 0, []))


@needs_profiler
class Endings(ProfilingTest):
    def test_os_exit_and_an_uncaught_error_keep_their_status(self) -> None:
        for ending, status in (("os.exit(3)", 3), ("os.exit(4, true)", 4), ("error('no')", 1),
                               ("coroutine.wrap(os.exit)(5)", 5)):
            with self.subTest(ending):
                self.assertEqual(self.tycho("--cpu-prof", "-e", work("job") + ending).status, status)
                self.expect_jobs("job")
                self.only_profile().unlink()

    def test_a_signal_ends_a_busy_script_as_it_would_have(self) -> None:
        for number, status in ((signal.SIGTERM, -signal.SIGTERM), (signal.SIGHUP, -signal.SIGHUP), (signal.SIGINT, 1)):
            with self.subTest(number):
                process = self.start("--cpu-prof", "-e", work("job") + READY + "while true do end")
                self.expect_line(process, "ready")
                process.send_signal(number)
                self.assertEqual(process.wait(TIMEOUT_SECONDS), status)
                self.expect_jobs("job")
                self.only_profile().unlink()

    @signals_a_blocked_call
    def test_a_script_that_is_blocked_for_good_shows_where(self) -> None:
        process = self.start("--cpu-prof", "-e", f"local function job() {READY} io.read() end job()")
        self.expect_line(process, "ready")
        time.sleep(0.2)
        process.terminate()
        self.assertEqual(process.wait(TIMEOUT_SECONDS), -signal.SIGTERM)
        self.assertIn("(main chunk);job;io.read;(idle)", read_stacks(self.only_profile()))

    def test_a_reader_that_leaves_the_pipe_does_not_cost_the_profile(self) -> None:
        process = self.start("--cpu-prof", "-e", work("job") + "while true do assert(io.write('ready\\n')) end")
        self.expect_line(process, "ready")
        assert process.stdout is not None
        process.stdout.close()
        self.assertEqual(process.wait(TIMEOUT_SECONDS), -signal.SIGPIPE)
        self.expect_jobs("job")

    def test_a_suspended_process_is_idle(self) -> None:
        process = self.start("--cpu-prof", "-e", f"local function job() {READY} while true do end end job()")
        self.expect_line(process, "ready")
        for number, pause in ((signal.SIGSTOP, 1), (signal.SIGCONT, 0.2), (signal.SIGTERM, 0)):
            process.send_signal(number)
            time.sleep(pause)
        process.wait(TIMEOUT_SECONDS)
        self.assertTrue(any(stack.endswith("(idle)") for stack in read_stacks(self.only_profile())))

    def test_no_code_runs_after_a_fatal_signal(self) -> None:
        result = self.host("--cpu-prof", work("job") + f"host.raise({signal.SIGTERM:d}) io.stderr:write('ran on')")
        self.assertEqual(result, Result("", "", -signal.SIGTERM))
        self.expect_jobs("job")

    def test_a_host_may_exit_without_closing(self) -> None:
        self.assertEqual(self.host("--cpu-prof", work("job") + "return 'leave open'"), Result(""))
        self.expect_jobs("job")

    def test_a_hosts_own_handlers_keep_working(self) -> None:
        raising = f"host.raise({signal.SIGTERM:d}) print(host.caught()) " + work("job")
        self.assertEqual(self.host("--cpu-prof", raising, HOST_CATCHES=f"{signal.SIGTERM:d}"), Result("1\n"))
        self.assertEqual(self.host("--cpu-prof", f"host.catch_and_pass_on({signal.SIGTERM:d}) " + raising),
                         Result("1\n"))
        self.expect_jobs("job", "job")


@needs_profiler
class Hosts(ProfilingTest):
    def test_without_options_there_is_no_thread_and_no_handler(self) -> None:
        self.assertEqual(self.host("", "print(host.count_threads(), host.count_handlers())"), Result("1\t0\n"))

    def test_a_mistake_in_the_variable_is_one_line_and_the_host_runs_on(self) -> None:
        self.write("file", "")
        for options in ("--cpu-porf", "--cpu-prof-name=a", "--cpu-prof --cpu-prof-dir=file/below"):
            result = self.host(options, "print(1)", "print(1)")
            self.assertEqual((result.output.count("1"), result.errors.count("\n"), result.status), (2, 1, 0))
        self.assertEqual(self.profiles(), [])

    def test_the_command_reads_the_variable_unless_told_not_to(self) -> None:
        self.tycho("-E", "-e", "", TYCHO_OPTIONS="--cpu-prof")
        self.assertEqual(self.profiles(), [])
        self.tycho("--cpu-prof-name=b.cpuprofile", "-e", "", TYCHO_OPTIONS="--cpu-prof --cpu-prof-name a.cpuprofile")
        self.assertEqual(self.only_profile().name, "b.cpuprofile")

    def test_each_state_has_its_own_file(self) -> None:
        for options in ("--cpu-prof", "--cpu-prof --cpu-prof-name=a.cpuprofile"):
            self.host(options, work("job1"), work("job2"), work("job3") + "return 'leave open'")
            self.expect_jobs("job1", "job2", "job3")
            for path in self.profiles():
                path.unlink()

    def test_a_forked_child_has_its_own_file_with_only_its_own_work(self) -> None:
        source = work("job1") + f"if host.fork() == 0 then host.chdir('/') {work('job2')} else print(host.wait()) end"
        self.assertEqual(self.host("--cpu-prof --cpu-prof-name=a.cpuprofile", source), Result("0\n"))
        self.expect_jobs("job1", "job2")

    def test_forking_under_a_busy_sampler_never_hangs(self) -> None:
        source = "for _ = 1, 100 do if host.fork() == 0 then return end assert(host.wait() == 0) end print('done')"
        self.assertEqual(self.host("--cpu-prof --cpu-prof-interval=10", source), Result("done\n"))
        self.assertEqual(len(self.profiles()), 101)


@needs_profiler
class Signals(ProfilingTest):
    @signals_a_blocked_call
    def test_one_signal_starts_and_the_next_writes_while_the_script_is_blocked(self) -> None:
        process = self.start("--cpu-prof-signal=SIGUSR2", "-e",
                             work("job1") + READY + "io.read() " + work("job2") + READY + "io.read() print('end')")
        assert process.stdin is not None
        self.expect_line(process, "ready")
        self.assertFalse(has_sampler(process.pid))
        process.send_signal(signal.SIGUSR2)
        wait_until(lambda: has_sampler(process.pid))
        print(file=process.stdin, flush=True)
        self.expect_line(process, "ready")
        process.send_signal(signal.SIGUSR2)
        wait_until(self.profiles)
        self.assertEqual(process.communicate("\n", TIMEOUT_SECONDS), ("end\n", ""))
        self.expect_jobs("job2")

    @signals_a_blocked_call
    def test_any_signal_will_do_for_the_command_and_through_exec(self) -> None:
        script = ["-e", READY + "io.read() print('end')"]
        for number, program in ((signal.SIGINT, script), (signal.SIGVTALRM, ["--exec", "lua", *script]),
                                (signal.SIGURG, ["--exec", "lua", *script])):
            with self.subTest(number):
                process = self.start(f"--cpu-prof-signal={number.name}", *program)
                self.expect_line(process, "ready")

                def signal_and_look() -> list[Path]:
                    self.assertIsNone(process.poll())
                    process.send_signal(number)
                    return self.profiles()

                wait_until(signal_and_look)
                self.assertEqual(process.communicate("\n", TIMEOUT_SECONDS), ("end\n", ""))
                for path in self.profiles():
                    path.unlink()

    def test_one_signal_may_serve_all_three_flags(self) -> None:
        flags = "--cpu-prof-signal=USR2 --heap-prof-signal=USR2 --heapsnapshot-signal=USR2"
        source = f"host.raise({signal.SIGUSR2:d}) repeat until os.execute 'ls *.heapsnapshot >/dev/null 2>&1'"
        self.assertEqual(self.host(flags, source), Result(""))
        self.assertEqual(sorted(path.suffix for path in self.folder.iterdir()),
                         [".cpuprofile", ".heapprofile", ".heapsnapshot"])

    def test_a_forked_worker_is_profiled_alone_and_the_hosts_handler_is_still_called(self) -> None:
        number = f"{signal.SIGUSR2:d}"
        worker = (f"host.raise({number}) repeat until host.count_threads() >= 3 {work('job2')} host.raise({number}) "
                  "print(host.caught())")
        source = f"if host.fork() == 0 then {worker} else {work('job1')} host.wait() end"
        self.assertEqual(self.host("--cpu-prof-signal=USR2", source, HOST_CATCHES=number), Result("2\n"))
        self.expect_jobs("job2")
