"""Prints a group's figures."""
import statistics
from typing import Callable


class Table:
    """Prints rows as they come. Columns whose heading starts with "vs" hold ratios, which `finish` sums up."""

    def __init__(self, title: str, *headings: str) -> None:
        self.headings = headings
        self.ratios: dict[str, list[float]] = {heading: [] for heading in headings if heading.startswith("vs")}
        print()
        self.print_cells(title, dict(zip(headings, headings)))

    def print_cells(self, name: str, cells: dict[str, str]) -> None:
        line = f"{name:<16}" + "".join(f"{cells.get(heading, ''):>{len(heading) + 3}}" for heading in self.headings)
        print(line.rstrip(), flush=True)

    def add(self, name: str, values: dict[str, float]) -> None:
        cells = {}
        for heading, value in values.items():
            if heading in self.ratios:
                self.ratios[heading].append(value)
                cells[heading] = f"{value:.2f}x"
            else:
                cells[heading] = f"{value:.1f}"
        self.print_cells(name, cells)

    def finish(self) -> None:
        summaries: dict[str, Callable[[list[float]], float]] = {
            "geometric mean": statistics.geometric_mean, "lowest": min, "highest": max}
        for name, summarize in summaries.items():
            cells = {heading: f"{summarize(ratios):.2f}x" for heading, ratios in self.ratios.items() if len(ratios) > 1}
            if cells:
                self.print_cells(name, cells)
