"""--hash-seed, with which a program allocates the same in every run."""
from command import CommandTest, needs_profiler
from linked_host import LinkedHostTest

PRINT_ORDER = """local set, keys = {}, {}
for i = 1, 200 do set["key" .. i] = true end
for key in pairs(set) do keys[#keys + 1] = key end
print(table.concat(keys, " "))"""

# How often a table is rebuilt while its keys come and go depends on where they land in it.
CHURN = """local keys, present = {}, {}
for i = 1, 600 do keys[i] = i % 2 == 0 and {} or "key" .. i end
for i, key in ipairs(keys) do
  present[key] = true
  if i > 5 then present[keys[i - 5]] = nil end
end"""


@needs_profiler
class HashSeedTest(CommandTest):
    def order(self, *flags: str) -> str:
        result = self.tycho(*flags, "-e", PRINT_ORDER)
        self.assertEqual((result.errors, result.status), ("", 0))
        return result.output

    def test_the_seed_decides_the_order_of_keys(self) -> None:
        self.assertEqual(self.order("--hash-seed=1"), self.order("--hash-seed=1"))
        self.assertNotEqual(self.order("--hash-seed=1"), self.order("--hash-seed=2"))

    def test_without_it_each_run_has_another(self) -> None:
        self.assertNotEqual(self.order(), self.order())

    def test_the_first_state_of_a_host_on_the_stand_in_follows_it(self) -> None:
        self.assertEqual(self.host("--hash-seed=7", PRINT_ORDER).output, self.order("--hash-seed=7"))

    def test_exact_counts_repeat(self) -> None:
        totals = []
        for _ in range(4):
            result = self.tycho("--hash-seed=1", "--heap-prof", "--heap-prof-allocated", "--heap-prof-interval=1",
                                "--heap-prof-name=run.folded", "-e", CHURN)
            self.assertEqual((result.errors, result.status), ("", 0))
            totals.append(sum(int(line.split()[-1]) for line in (self.folder / "run.folded").read_text().splitlines()))
        self.assertLess(max(totals), 1.002 * min(totals))


@needs_profiler
class LateHashSeedTest(LinkedHostTest):
    def test_a_state_that_exists_refuses_it(self) -> None:
        errors = self.start_host("--hash-seed=1", "").communicate()[1]
        self.assertIn("--hash-seed cannot be applied to a state that already exists", errors)
