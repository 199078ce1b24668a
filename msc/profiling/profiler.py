"""Finds which lines and kernels a built model spends its time on, with a second build that carries a stopwatch."""

import dataclasses
import io
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from msc.compiler.ir.nodes import Function
from msc.compiler.primitives import arrays
from msc.driver import Compilation
from msc.engines import in_library
from msc.faults import blaming
from msc.outcomes import copy_arguments, redirected_output
from msc.passes.analysis.workload import workload_of
from msc.passes.line_timing import COLUMNS, READING_ENTRY, Line, time_lines
from msc.profiling.peaks import Peaks, measure_peaks
from msc.runtime.schema import ExportSpec
from msc.runtime.signatures import parse_types


@dataclass(frozen=True)
class Rate:
    per_second: float
    of_peak: float


@dataclass(frozen=True)
class KernelTime:
    """A kernel's launches from one line, in one call of the export. The rates are None if only the data can tell."""

    name: str
    shape: str
    line: Line
    seconds: float
    launches: float
    operations: Rate | None
    bytes: Rate | None


@dataclass(frozen=True)
class Profile:
    """The means for a call, with the slowest first. The peaks are measured only if a kernel ran."""

    lines: dict[Line, float]
    kernels: Sequence[KernelTime]
    peaks: Peaks | None


class Profiler:
    def __init__(self, plain: Compilation) -> None:
        timed = Compilation(plain.path, dataclasses.replace(plain.settings, strip=True))
        timed.analysis = plain.analysis
        with blaming("line timing", plain.kernels):
            timed.kernels, self._sites = time_lines(plain.kernels)
        timed.exports = (*plain.exports, ExportSpec(READING_ENTRY, READING_ENTRY, (), parse_types("i64[?]")[0]))
        with tempfile.TemporaryDirectory(prefix="msc-") as folder:
            self._library = in_library(timed.write(Path(folder, "profiled")), timed.exports, plain.analysis.callbacks)
        self._machine = plain.options.machine

    @cached_property
    def _peaks(self) -> Peaks:
        controls = self._library[READING_ENTRY].__self__.__msc__  # type: ignore[attr-defined]
        return measure_peaks(self._machine, controls.statistics().threads)

    def profile(self, export: str, arguments: Sequence[object], seconds: float) -> Profile:
        """From about `seconds` of calls."""
        function, read = self._library[export], self._library[READING_ENTRY]
        with redirected_output(io.StringIO()):
            function(*copy_arguments(arguments))
            before, calls, deadline = np.array(read()), 0, time.perf_counter() + seconds
            while calls == 0 or time.perf_counter() < deadline:
                function(*copy_arguments(arguments))
                calls += 1
        means = ((np.array(read()) - before) / calls).reshape(-1, len(COLUMNS)).tolist()
        lines: dict[Line, float] = defaultdict(float)
        kernels = []
        for site, (nanoseconds, launches, *amounts) in zip(self._sites, means):
            lines[site.line] += nanoseconds / 1e9
            if site.kernel and launches and nanoseconds:
                rates = self._rates(site.kernel, nanoseconds / 1e9, *amounts)
                name, shape = site.kernel.name, _shape(site.kernel)
                kernels.append(KernelTime(name, shape, site.line, nanoseconds / 1e9, launches, *rates))
        slowest = {line: lines[line] for line in sorted(lines, key=lambda line: -lines[line]) if lines[line]}
        kernels.sort(key=lambda kernel: -kernel.seconds)
        return Profile(slowest, kernels, self._peaks if kernels else None)

    def _rates(
        self, kernel: Function, seconds: float, operations: float, moved: float
    ) -> tuple[Rate | None, Rate | None]:
        if (workload := workload_of(kernel)) is None:
            return None, None
        arithmetic, traffic = operations / seconds, moved / seconds
        most_arithmetic = self._peaks.operations * 32 / max(workload.widest_bits, 32)
        return Rate(arithmetic, arithmetic / most_arithmetic), Rate(traffic, traffic / self._peaks.bytes)


def _shape(kernel: Function) -> str:
    """Such as "product ?x1536x384" (rows, columns and depth), or "loop 12 of 2 products". Only a run knows a ?."""
    loop = kernel.body.ops[-1]
    sizes = loop.sizes[loop.primitive is arrays.CONTRACT and loop.index(0) == 1 :]
    text = "x".join("?" if size.constant is None else str(size.constant) for size in sizes)
    if loop.primitive is arrays.CONTRACT:
        return f"product {text}"
    products = sum(op.primitive is arrays.CONTRACT for op in loop.walk())
    return f"loop {text}" + (f" of {products} product{'s' * (products > 1)}" if products else "")
