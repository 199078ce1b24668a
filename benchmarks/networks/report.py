"""One network's figures as a table."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from rich.table import Table

from benchmarks import contest
from benchmarks.networks.chart import Bar
from benchmarks.networks.footprint import Footprint


@dataclass(frozen=True)
class Figures:
    name: str
    times: contest.Times
    footprints: Mapping[str, Footprint]
    notes: Mapping[str, Mapping[str, str]]
    """More columns: for each heading, each engine's entry."""
    own: str
    """The engine that the others are compared with."""

    def medians(self, engine: str) -> list[float]:
        return [statistics.median(rounds) for rounds in self.times[engine].values()]

    @property
    def peers(self) -> list[str]:
        return [engine for engine in self.times if not engine.startswith("msc")] if self.own in self.times else []

    def bars(self) -> list[Bar]:
        """For each case, the fastest peer's time over msc's."""
        bars = []
        for at, case in enumerate(self.times[self.own] if self.peers else ()):
            best, peer = min((self.medians(peer)[at], peer) for peer in self.peers)
            bars.append(Bar(f"{self.name}, {case}", best / self.medians(self.own)[at], peer))
        return bars


def table_of(figures: Figures, threads: int) -> Table:
    table = Table("engine", title=f"{figures.name}, {threads} threads: ms a call (fastest and slowest round)")
    for heading in (*next(iter(figures.times.values())), "first result, ms", "peak memory, MB", *figures.notes):
        table.add_column(heading, justify="right")
    for engine, cases in figures.times.items():
        times = (f"{statistics.median(s) * 1e3:.2f} ({min(s) * 1e3:.1f}-{max(s) * 1e3:.1f})" for s in cases.values())
        seconds, peak = figures.footprints[engine]
        notes = (column[engine] for column in figures.notes.values())
        table.add_row(engine, *times, f"{seconds * 1e3:.0f}", f"{peak / 1e6:.0f}", *notes)
    table.add_section()
    if figures.own != "msc" and {figures.own, "msc"} <= set(figures.times):
        gains = (f"{f32 / own:.2f}x" for f32, own in zip(figures.medians("msc"), figures.medians(figures.own)))
        table.add_row(f"msc / {figures.own}", *gains, style="bold")
    if ratios := [bar.ratio for bar in figures.bars()]:
        best = map(min, zip(*(figures.footprints[peer] for peer in figures.peers)))
        others = [peer / own for peer, own in zip(best, figures.footprints[figures.own])]
        table.add_row(f"best peer / {figures.own}", *(f"{ratio:.2f}x" for ratio in ratios + others), style="bold")
        mean = f"geometric mean of the times {statistics.geometric_mean(ratios):.2f}x; " * (len(ratios) > 1)
        table.caption = f"{mean}above 1, msc is better"
    return table
