"""Clients that vanish in the middle of their work."""
from client import BUSY, MEGABYTE, SANITIZER, Client, ServerTest, ask, head, port_of


class Churn(ServerTest):
    def drop(self, url: str, number: int) -> None:
        if number % 10 == 9:
            ask(port_of(url), head("/debug/pprof/" + ("heap" if number % 20 == 9 else "profile"))).close()
            return
        client = Client(url)
        errands = ["", "Profiler.enable Profiler.start", "HeapProfiler.startSampling", "Runtime.evaluate",
                   "Runtime.enable Debugger.enable", "HeapProfiler.takeHeapSnapshot",
                   "Profiler.enable Profiler.start HeapProfiler.startSampling Runtime.evaluate"]
        requests = [client.send(method, expression="{ ('x'):rep(50000) }") for method in errands[number % 7].split()]
        if requests and number % 3 != 0:
            client.reply(requests[-1])
        if number % 4 == 0:
            client.reset()
        client.close()

    def test_a_thousand_connects_and_drops_leave_memory_flat(self) -> None:
        program, url = self.serve(BUSY.replace("do end end", "do local _ = {} end end"))
        watcher = self.connect(url)
        descriptors = program.count_descriptors()

        def measure_after(count: int) -> tuple[int, float]:
            for number in range(count):
                self.drop(url, number)
            self.eventually(lambda: program.count_descriptors() == descriptors)
            watcher.evaluate("1")
            kilobytes = watcher.evaluate("collectgarbage() return collectgarbage 'count'")["value"]
            return program.resident_bytes(), kilobytes
        (process_before, lua_before), (process_after, lua_after) = measure_after(200), measure_after(1000)
        print(f"resident {process_before} -> {process_after} B, Lua {lua_before:.0f} -> {lua_after:.0f} KiB")
        self.assertLess(lua_after - lua_before, 40)
        if not SANITIZER:
            self.assertLess(process_after - process_before, 2 * MEGABYTE)
        self.assertEqual(watcher.evaluate("require('tycho.profiler').sampler_interval()")["value"], 0)
