"""Finds which source lines a built model spends its time on, with a second build that carries a stopwatch."""

import dataclasses
import io
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from msc.driver import Compilation
from msc.engines import in_library
from msc.faults import blaming
from msc.outcomes import copy_arguments, redirected_output
from msc.passes.line_timing import READING_ENTRY, Line, time_lines
from msc.runtime.schema import ExportSpec
from msc.runtime.signatures import parse_types


class Profiler:
    def __init__(self, plain: Compilation) -> None:
        timed = Compilation(plain.path, dataclasses.replace(plain.settings, strip=True))
        timed.analysis = plain.analysis
        with blaming("line timing", plain.kernels):
            timed.kernels, self._lines = time_lines(plain.kernels)
        timed.exports = (*plain.exports, ExportSpec(READING_ENTRY, READING_ENTRY, (), parse_types("i64[?]")[0]))
        with tempfile.TemporaryDirectory(prefix="msc-") as folder:
            self._library = in_library(timed.write(Path(folder, "profiled")), timed.exports, plain.analysis.callbacks)

    def seconds_by_line(self, export: str, arguments: Sequence[object], seconds: float) -> dict[Line, float]:
        """The mean for a call, from about `seconds` of calls, with the slowest line first."""
        function, read = self._library[export], self._library[READING_ENTRY]
        with redirected_output(io.StringIO()):
            function(*copy_arguments(arguments))
            before, calls, deadline = np.array(read()), 0, time.perf_counter() + seconds
            while calls == 0 or time.perf_counter() < deadline:
                function(*copy_arguments(arguments))
                calls += 1
        spent = zip(self._lines, ((np.array(read()) - before) / calls / 1e9).tolist())
        return {line: mean for line, mean in sorted(spent, key=lambda pair: -pair[1]) if mean}
