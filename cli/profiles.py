"""Shows what `msc bench --profile` has measured, as text and for `--json`."""

import dataclasses
import linecache
from collections.abc import Iterator, Sequence
from pathlib import Path

from msc.passes.line_timing import Line
from msc.profiling.peaks import Peaks
from msc.profiling.profiler import KernelTime, Profile, Rate

_LEAST_SHARE = 0.005  # of a line or kernel that is shown


def duration(seconds: float) -> str:
    scale, unit = next((pair for pair in ((1.0, "s"), (1e-3, "ms")) if seconds >= pair[0]), (1e-6, "us"))
    return f"{seconds / scale:.3g} {unit}"


def profile_text(profile: Profile) -> str:
    total = sum(profile.lines.values())
    kernels = [kernel for kernel in profile.kernels if kernel.seconds >= _LEAST_SHARE * total]
    return "\n".join([*_by_line(profile, total), *(_by_kernel(kernels, profile.peaks, total) if profile.peaks else ())])


def profile_json(profile: Profile) -> dict[str, object]:
    def located(line: Line) -> dict[str, object]:
        return {"file": line[0], "line": line[1]}

    return {
        "lines": [located(line) | {"seconds": seconds} for line, seconds in profile.lines.items()],
        "kernels": [dataclasses.asdict(kernel) | located(kernel.line) for kernel in profile.kernels],
        "peaks": profile.peaks and dataclasses.asdict(profile.peaks),
    }


def _place(line: Line) -> str:
    return f"{Path(line[0]).name}:{line[1]}"


def _by_line(profile: Profile, total: float) -> Iterator[str]:
    yield f"  by line, of {duration(total)} with the stopwatch on:"
    shown = {line: seconds for line, seconds in profile.lines.items() if seconds >= _LEAST_SHARE * total}
    width = max(map(len, map(_place, shown)), default=0)
    for line, seconds in shown.items():
        source = linecache.getline(*line).strip()
        yield f"  {seconds / total:6.1%} {duration(seconds):>9}  {_place(line):{width}}  {source}"


def _by_kernel(kernels: Sequence[KernelTime], peaks: Peaks, total: float) -> Iterator[str]:
    def rate(measured: Rate | None) -> str:
        if measured is None:
            return f"{'?':>7}{'':7}"
        return f"{measured.per_second / 1e9:7.1f} {f'({measured.of_peak:.0%})':>6}"

    threads = f"{peaks.threads} thread{'s' * (peaks.threads > 1)}"
    most = f"{peaks.operations / 1e9:.0f} GFLOP/s in f32 and {peaks.bytes / 1e9:.1f} GB/s from memory"
    yield f"  by kernel, with its share of the peaks on {threads}, which are {most}:"
    yield f"  {'':16} {'launches':>8} {'GFLOP/s':>7}{'':7} {'GB/s':>7}"
    width = max((len(_place(kernel.line)) for kernel in kernels), default=0)
    for each in kernels:
        time = f"{each.seconds / total:6.1%} {duration(each.seconds):>9} {each.launches:8.0f}"
        what = f"{_place(each.line):{width}}  {each.name}: {each.shape}"
        yield f"  {time} {rate(each.operations)} {rate(each.bytes)}  {what}"
