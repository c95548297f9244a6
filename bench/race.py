"""Compares the CPU time and peak memory of commands on a noisy machine.

The commands run at once on one core, each over and over, so that a slow spell of the machine falls on all alike.
This does not suit a program that is driven by the wall clock, such as one with a sampling profiler on.
"""
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

Command = list[str]


class BenchmarkError(Exception):
    """A command failed or printed the wrong thing."""


@dataclass
class Run:
    output: bytes
    cpu_seconds: float


@dataclass
class Result:
    cpu_seconds: float
    peak_megabytes: float


def run(command: Command, keep_output: bool = True) -> Run:
    stdout = subprocess.PIPE if keep_output else subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise BenchmarkError(f"exit status {process.returncode}: {shlex.join(command)}")
    return Run(output, usage.ru_utime + usage.ru_stime)


def run_with_memory(command: Command) -> tuple[bytes, Result]:
    # A child of this process would inherit Python's own peak, so a small program stands in between.
    with tempfile.NamedTemporaryFile("r") as report:
        finished = run(["time", "--format=%M", f"--output={report.name}", *command])
        return finished.output, Result(finished.cpu_seconds, int(report.read()) / 1024)


def race(commands: list[Command], seconds: float) -> list[Result]:
    """Checks that all the commands print the same, then returns each one's mean time and its peak memory."""
    outputs, first_results = zip(*map(run_with_memory, commands))
    for command, output in zip(commands, outputs):
        if output != outputs[0]:
            raise BenchmarkError(f"{shlex.join(command)} does not print what {shlex.join(commands[0])} prints")
    if seconds == 0:
        return list(first_results)

    core = max(os.sched_getaffinity(0))
    deadline = time.monotonic() + seconds

    def repeat(command: Command) -> float:
        os.sched_setaffinity(0, {core})  # pins this thread and the children it starts
        times: list[float] = []
        while not times or time.monotonic() < deadline:
            times.append(run(command, keep_output=False).cpu_seconds)
        return statistics.mean(times)

    with ThreadPoolExecutor(len(commands)) as pool:
        means = list(pool.map(repeat, commands))
    return [Result(mean, first.peak_megabytes) for mean, first in zip(means, first_results)]
