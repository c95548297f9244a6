"""The protocol's precise coverage."""
import re

from client import Client, Json, ServerTest

APP = """-- é 😀\r
local face = "😀" function choose(flag)
    if flag then
        return "yes"
    end
    local helper = function() return face end
    -- a comment
    return helper
end
function unused()
    return "never"
end
print "ready"
while not done do end
"""


def paint(script: Json, source: str) -> list[int]:
    """The count of each UTF-16 unit. Fails if two ranges overlap without one holding the other."""
    counts = [0] * (len(source.encode("utf-16-le")) // 2)
    ranges = [(part["startOffset"], part["endOffset"], part["count"])
              for function in script["functions"] for part in function["ranges"]]
    assert ranges[0][:2] == (0, len(counts))
    assert not any(start < other < end < other_end for start, end, _ in ranges for other, other_end, _ in ranges)
    for start, end, count in sorted(ranges, key=lambda part: (part[0], -part[1])):
        counts[start:end] = [count] * (end - start)
    return counts


class PreciseCoverage(ServerTest):
    def begin(self, url: str, **parameters: bool) -> Client:
        client = self.connect(url)
        client.call("Profiler.enable")
        self.assertGreater(client.call("Profiler.startPreciseCoverage", **parameters)["timestamp"], 0)
        return client

    def take(self, client: Client, *pieces: str, name: str = "app.lua", source: str = APP) -> list[set[int]]:
        """The counts within each of these pieces of the source."""
        (script,) = (found for found in client.call("Profiler.takePreciseCoverage")["result"] if name in found["url"])
        counts = paint(script, source)
        starts = [len(source[:source.index(piece)].encode("utf-16-le")) // 2 for piece in pieces]
        return [set(counts[start:start + len(piece)]) for start, piece in zip(starts, pieces)]

    def test_lines_of_a_script_that_was_loaded_before(self) -> None:
        client = self.begin(self.serve(APP)[1], callCount=True, detailed=True)
        client.evaluate("choose(true) choose(true) choose(false)")
        pieces = ('" ', "function choose", "    if flag then", '        return "yes"', "return face",
                  "    -- a comment", '    return "never"')
        self.assertEqual(self.take(client, *pieces), [{0}, {3}, {3}, {2}, {0}, {1}, {0}])
        client.evaluate("choose(false)()")
        self.assertEqual(self.take(client, *pieces), [{0}, {1}, {1}, {0}, {1}, {1}, {0}])

    def test_functions_alone_and_without_counts(self) -> None:
        client = self.begin(self.serve(APP)[1])
        client.evaluate("choose(false) choose(false)")
        self.assertEqual(self.take(client, '"yes"', "return face", '"never"'), [{1}, {0}, {0}])

    def test_a_chunk_is_shown_with_its_latest_text_after_it_is_collected(self) -> None:
        client = self.begin(self.serve(APP)[1], callCount=True, detailed=True)
        source = "if x then\n  y = 1\nend\nz = 2"
        client.evaluate(f"load('\\n\\nreturn function() end', '=made')() load({source!r}, '=made')() collectgarbage()")
        self.assertEqual(self.take(client, "if x", "  y = 1", "z = 2", name="made", source=source), [{1}, {0}, {1}])
        self.assertNotIn("made", [script["url"] for script in client.call("Profiler.takePreciseCoverage")["result"]])

    def test_clients_and_the_flag_do_not_disturb_each_other(self) -> None:
        program, url = self.serve(APP, "--inspect=0", "--coverage")
        first = self.begin(url, callCount=True, detailed=True)
        first.evaluate("choose(true)")
        second = self.begin(url, callCount=True, detailed=True)
        first.evaluate("choose(true)")
        self.assertEqual(self.take(first, '"yes"'), [{2}])
        first.call("Profiler.stopPreciseCoverage")
        first.evaluate("choose(true)")
        self.assertEqual(self.take(second, '"yes"'), [{2}])
        second.call("Profiler.disable")
        first.evaluate("choose(true)")
        first.call("Profiler.startPreciseCoverage")
        first.send("Runtime.evaluate", expression="done = true")
        self.assertEqual(program.process.wait(), 0)
        self.assertEqual(re.findall(r"DA:4,(\d+)", (self.folder / "lcov.info").read_text()), ["4"])

    def test_errors_are_nodes(self) -> None:
        client = self.connect(self.serve(APP)[1])
        self.assertEqual(client.error("Profiler.startPreciseCoverage"), (-32000, "Profiler is not enabled"))
        client.call("Profiler.enable")
        client.call("Profiler.startPreciseCoverage")
        for _ in range(2):
            self.assertEqual(client.call("Profiler.stopPreciseCoverage"), {})
        self.assertEqual(client.error("Profiler.takePreciseCoverage"),
                         (-32000, "Precise coverage has not been started."))
