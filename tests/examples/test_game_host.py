"""examples/game_host.c finds what docs/profiling.md says that it does."""
import json
import os
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "examples" / "game.lua"
MIB = 1 << 20


class GameHost(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_game(self, flags: str = "") -> str:
        result = subprocess.run([os.environ["GAME_HOST"], str(SCRIPT), "."], cwd=self.folder, text=True, timeout=300,
                                env={**os.environ, "TYCHO_OPTIONS": flags}, capture_output=True, check=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def total(self, *frames: str) -> int:
        """Adds up the stacks of out.folded that have these frames, in this order."""
        amount = 0
        for line in (self.folder / "out.folded").read_text().splitlines():
            stack, count = line.rsplit(" ", 1)
            rest = iter(stack.split(";"))
            if all(any(frame == name or frame.startswith(name + " ") for frame in rest) for name in frames):
                amount += int(count)
        return amount

    def test_its_own_reports_show_the_load_the_hitch_and_the_zones(self) -> None:
        output = self.run_game()
        self.assertRegex(output, r"Hottest lines\n.*generate_terrain.*math\.sin")
        self.assertRegex(output, r"tag level\n *generate_terrain ")
        self.assertRegex(output, r"Frame 100: .*level 1\n(.+\n)*.*   autosave ")
        events = json.loads((self.folder / "frames.json").read_text())["traceEvents"]
        frame_count = sum(event["cat"] == "frame" for event in events)
        zones = Counter(event["name"] for event in events if event["cat"] == "zone")
        self.assertEqual(zones, {"render": frame_count, "audio": frame_count})

    def test_a_native_heap_profile_has_the_leaked_textures_and_voices(self) -> None:
        self.run_game("--heap-prof --heap-prof-native --heap-prof-interval=8192 --heap-prof-name=out.folded")
        self.assertEqual(self.total("(external memory)", "draw", "label", "engine.new_texture") // MIB, 100)
        self.assertEqual(self.total("(external memory)", "load_level"), 0)
        self.assertEqual(self.total("(native heap)", "main", "update", "chirp") // MIB, 200 * 44100 * 4 // MIB)

    def test_a_native_cpu_profile_has_the_hot_spot_under_lua(self) -> None:
        self.run_game("--cpu-prof --cpu-prof-native --cpu-prof-name=out.folded")
        self.assertGreater(self.total("main", "draw", "engine.draw", "engine_draw"), 0)
