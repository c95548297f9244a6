"""A CPU profile of machine code charges time to the inlined function that took it."""
import re

from command import CommandTest, needs_profiler

# Each turn waits for the last one's arithmetic, which takes a few bytes of code and nearly all of the time.
PROGRAM = """local sqrt = math.sqrt
local function costly(x, a) return %s end
local function cheap(h, i) return (h + i) ~ (h >> 3) ~ (i << 7) ~ 12345 ~ (i >> 2) end
local function run(a)
    local x, h = 2.0, 0
    for i = 1, 1e6 do
        x = costly(x, a)
        h = cheap(h, i)
    end
end
repeat run(1.01) until os.clock() > 0.4
"""


@needs_profiler
class InlinedCalls(CommandTest):
    def test_a_short_slow_function_keeps_its_time(self) -> None:
        self.check_costly("sqrt(x / a) / a")

    def test_so_does_a_chain_of_sums_and_products(self) -> None:
        self.check_costly("(((((x * 0.1 + a) * 0.2 + a) * 0.3 + a) * 0.1 + a) * 0.2 + a) * 0.1 + a")

    def check_costly(self, result: str) -> None:
        self.write("app.lua", PROGRAM % result)
        report = self.tycho("--cpu-top", "app.lua").errors
        if "Machine code ran 0.0%" in report or "Machine code ran" not in report:
            self.skipTest("there is no native-code tier")
        shares = {name: float(share) for share, name in re.findall(r"(?m)^ *([\d.]+)%.*%.* (costly|cheap) ", report)}
        self.assertGreater(shares.get("costly", 0), shares.get("cheap", 0), report)
