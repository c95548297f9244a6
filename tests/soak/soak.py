"""Loads a luv server that runs on Tycho, scrapes it over pprof, and has DevTools clients come and go.

The run is a series of rounds. Between two, all clients but one leave and the server is measured. It fails if a request
fails, if descriptors or threads do not return to their first count, or if memory grows.
"""
import argparse
import http.client
import itertools
import json
import random
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from client import MEGABYTE, TIMEOUT_SECONDS, TYCHO, Client, Program, ask, get, head, port_of

ROUNDS = 40
MIN_ROUNDS = 4
REQUESTS_PER_SECOND = 1000
USERS = 4
MAX_RESIDENT_GROWTH = 2 * MEGABYTE
MAX_LUA_GROWTH = MEGABYTE // 4


@dataclass
class Measurement:
    resident_bytes: int
    lua_bytes: int
    descriptors: int
    threads: int

    def __str__(self) -> str:
        return (f"resident {self.resident_bytes / MEGABYTE:.2f} MiB, Lua {self.lua_bytes / MEGABYTE:.2f} MiB, "
                f"{self.descriptors} descriptors, {self.threads} threads")


# ---- What a DevTools client does. Each sends what leaves work in progress, and returns how to finish it. ----

def record_cpu(client: Client) -> Callable[[], object]:
    client.call("Profiler.enable")
    client.call("Profiler.setSamplingInterval", interval=random.choice((100, 1000)))
    client.call("Profiler.start")
    time.sleep(random.uniform(0, 0.3))
    return lambda: client.call("Profiler.stop")["profile"]["nodes"]


def sample_heap(client: Client) -> Callable[[], object]:
    client.call("HeapProfiler.startSampling", samplingInterval=random.choice((512, 16384)),
                includeObjectsCollectedByMajorGC=random.random() < 0.5)
    time.sleep(random.uniform(0, 0.3))
    client.call("HeapProfiler.getSamplingProfile")
    return lambda: client.call("HeapProfiler.stopSampling")["profile"]["head"]


def take_snapshot(client: Client) -> Callable[[], object]:
    request = client.send("HeapProfiler.takeHeapSnapshot", reportProgress=True)
    client.read_message()

    def finish() -> bool:
        assert "result" in client.reply(request)
        chunks = client.take_events("HeapProfiler.addHeapSnapshotChunk")
        return "Session" in json.loads("".join(event["chunk"] for event in chunks))["strings"]
    return finish


def use_console(client: Client) -> Callable[[], object]:
    number = random.randrange(10**9)
    value = client.evaluate(f"{{ {number}, ('x'):rep(50000), package.loaded }}", objectGroup="console")
    entries = client.call("Runtime.getProperties", objectId=value["objectId"])["result"]
    assert entries[0]["value"]["value"] == number
    assert "exceptionDetails" in client.call("Runtime.evaluate", expression=f"error '{number}'")
    request = client.send("Runtime.evaluate", expression="while true do local _ = {} end", timeout=5)
    return lambda: client.reply(request)["error"]["message"] == "Execution was terminated"


def read_sources(client: Client) -> Callable[[], object]:
    while not (scripts := [script for script in client.take_events("Debugger.scriptParsed")
                           if script["url"].endswith("server.lua")]):
        client.call("Debugger.enable")
    script = scripts[0]["scriptId"]
    return lambda: "handle_request" in client.call("Debugger.getScriptSource", scriptId=script)["scriptSource"]


class Soak:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.pprof_port = port_of(program.read_url())
        self.url = program.read_url()
        self.port = int(program.read_line())
        threading.Thread(target=self.discard_log, daemon=True).start()
        self.numbers = itertools.count()
        self.errands = itertools.cycle(itertools.product(
            (False, True), (record_cpu, take_snapshot, sample_heap, use_console, read_sources)))
        # Someone has left DevTools open.
        self.resident = Client(self.url)
        for method in ("Runtime.enable", "Debugger.enable", "HeapProfiler.startSampling"):
            self.resident.call(method)
        # The sampler's thread starts with the first recording, and stays.
        record_cpu(self.resident)()

    def discard_log(self) -> None:
        while self.program.read_line():
            pass

    # ---- Each of these is one step of a client, and says what it did. ----

    def browse(self) -> list[str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)
        started, count = time.monotonic(), 25
        for index in range(count):
            time.sleep(max(0.0, started + index * USERS / REQUESTS_PER_SECOND - time.monotonic()))
            number = next(self.numbers)
            connection.request("GET", f"/user/{number}")
            page = connection.getresponse().read().decode()
            assert page.startswith(f"<h1>user {number}</h1>") and page.count("<li>") == 10, page
        connection.close()
        return ["requests"] * count

    def scrape_cpu(self) -> list[str]:
        with ask(self.pprof_port, head("/debug/pprof/profile?seconds=30")):
            status, body = get(self.pprof_port, "/debug/pprof/profile?seconds=1")
        assert status == 200 and b"nanoseconds" in body, (status, body)
        return ["CPU scrapes", "abandoned scrapes"]

    def scrape_heap(self) -> list[str]:
        for route in ("heap", "allocs"):
            status, body = get(self.pprof_port, "/debug/pprof/" + route)
            assert status == 200 and b"inuse_space" in body, (status, body)
        time.sleep(0.5)
        return ["heap scrapes"] * 2

    def visit(self) -> list[str]:
        vanishes, errand = next(self.errands)
        client = Client(json.loads(get(port_of(self.url), "/json/list")[1])[0]["webSocketDebuggerUrl"])
        client.call("Runtime.enable")
        finish = errand(client)
        assert vanishes or finish(), errand.__name__
        if vanishes and random.random() < 0.5:
            client.reset()
        client.close()
        time.sleep(0.1)
        return ["abrupt DevTools visits" if vanishes else "whole DevTools visits"]

    def watch(self) -> list[str]:
        self.resident.call("Runtime.getHeapUsage")
        self.resident.events.clear()
        time.sleep(0.25)
        return []

    def run_round(self, seconds: float) -> Counter[str]:
        """Raises what any client raises."""
        end = time.monotonic() + seconds

        def repeat(step: Callable[[], list[str]]) -> Counter[str]:
            done: Counter[str] = Counter()
            while time.monotonic() < end:
                done.update(step())
            return done
        steps = [self.browse] * USERS + [self.visit] * 2 + [self.scrape_cpu, self.scrape_heap, self.watch]
        with ThreadPoolExecutor(len(steps)) as pool:
            return sum(pool.map(repeat, steps), Counter())

    def measure(self) -> Measurement:
        kilobytes = self.resident.evaluate("collectgarbage() collectgarbage() return collectgarbage 'count'")["value"]
        return Measurement(self.program.resident_bytes(), int(kilobytes * 1024), self.program.count_descriptors(),
                           self.program.count_threads())

    def measure_at_rest(self, first: Measurement, patience_seconds: float) -> Measurement:
        """The server takes a moment to notice that its clients have left."""
        deadline = time.monotonic() + patience_seconds
        while True:
            now = self.measure()
            if (now.descriptors, now.threads) == (first.descriptors, first.threads) or time.monotonic() > deadline:
                return now
            time.sleep(0.05)


def measure_growth(values: list[int]) -> float:
    """From the second quarter of the run to the last. In the first, caches and malloc's arenas fill."""
    quarter = len(values) // 4
    return statistics.median(values[-quarter:]) - statistics.median(values[quarter:2 * quarter])


def soak(program: Program, seconds: int, planted_code: str) -> list[str]:
    """Returns what is wrong."""
    server = Soak(program)
    first = server.measure()
    rounds = max(MIN_ROUNDS, min(ROUNDS, seconds // 5))
    done: Counter[str] = Counter()
    measurements = []
    for number in range(1, rounds + 1):
        done += server.run_round(seconds / rounds)
        assert "exceptionDetails" not in server.resident.call("Runtime.evaluate", expression=planted_code)
        measurements.append(server.measure_at_rest(first, 2 if number == rounds else 0.2))
        print(f"round {number} of {rounds}: {measurements[-1]}", flush=True)
    resident_growth = measure_growth([measurement.resident_bytes for measurement in measurements])
    lua_growth = measure_growth([measurement.lua_bytes for measurement in measurements])
    print(", ".join(f"{count} {name}" for name, count in sorted(done.items())))
    print(f"growth: resident {resident_growth / 1024:+.0f} KiB, Lua {lua_growth / 1024:+.0f} KiB")
    return [fault for fault, is_present in {
        "resident memory grew": resident_growth > MAX_RESIDENT_GROWTH,
        "the Lua heap grew": lua_growth > MAX_LUA_GROWTH,
        "descriptors leaked": measurements[-1].descriptors > first.descriptors,
        "threads leaked": measurements[-1].threads > first.threads,
    }.items() if is_present]


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/soak/run", description=__doc__)
    parser.add_argument("--seconds", type=int, default=1200, help="how long to run (default: 1200)")
    parser.add_argument("--plant", default="", metavar="CODE",
                        help="Lua to run in the server after each round, to see the soak catch a leak")
    options = parser.parse_args()
    program = Program([TYCHO, "--pprof=0", "--inspect=0", "server.lua"], Path(__file__).parent, {})
    try:
        faults = soak(program, options.seconds, options.plant)
    finally:
        program.process.terminate()
        print(*(line for line in program.errors if not line.startswith("Open chrome")), sep="", end="", file=sys.stderr)
        program.process.wait()
    print("FAIL: " + "; ".join(faults) if faults else "PASS")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
