"""The command that describes an artifact."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from msc.cli.command import ARTIFACT, with_reporter

if TYPE_CHECKING:
    from msc.cli.reporting import Reporter
    from msc.runtime.manifest import Manifest

_LARGEST_SHOWN = 8


@click.command()
@click.argument("directory", metavar="DIR", type=ARTIFACT)
@with_reporter
def inspect(directory: Path, reporter: Reporter) -> None:
    """Describes the artifact in DIR, and checks its files' hashes."""
    from rich.text import Text

    from msc.cli.opening import open_manifest

    manifest = open_manifest(directory, checking_files=True)
    for heading, lines in _sections(manifest):
        if lines:
            reporter.show(Text.assemble((heading, "bold"), *(f"\n  {line}" for line in lines)))
    signatures = {"exports": list(map(str, manifest.exports)), "callbacks": list(map(str, manifest.callbacks))}
    reporter.record(**dataclasses.asdict(manifest) | signatures)


def _sections(manifest: Manifest) -> Iterator[tuple[str, list[str]]]:
    from rich.filesize import decimal

    flags = [
        f"--{name.replace('_', '-')}" + f" {value}" * (value is not True)
        for name, value in manifest.options.items()
        if value
    ]
    origin = f"built by msc {manifest.compiler_version} in format {manifest.format_version}"
    device = f", device {manifest.device}" if manifest.device else ""
    yield manifest.name, [f"target {manifest.target}, CPU {manifest.cpu}{device}", " ".join([origin, *flags])]
    yield "exports", list(map(str, manifest.exports))
    yield "callbacks", list(map(str, manifest.callbacks))
    yield "parameters", [f"{each.name}: {each.dtype}{list(each.shape)}" for each in manifest.parameters]
    yield "ranks", [f"{rank}: {decimal(size)} of weights" for rank, size in enumerate(manifest.weight_bytes)]
    arrays = sorted(manifest.globals, key=lambda array: array.bytes, reverse=True)
    lines = [
        f"{decimal(array.bytes):>10}  {array.name}: {array.dtype}[{array.size}]{', writable' * array.writable}"
        for array in arrays[:_LARGEST_SHOWN]
    ]
    if rest := arrays[_LARGEST_SHOWN:]:
        lines.append(f"{decimal(sum(array.bytes for array in rest)):>10}  in {len(rest)} more, which --json lists")
    yield "arrays", lines
    yield "files", [f"{decimal(file.size):>10}  {name}" for name, file in manifest.files.items()]
    yield "sources", [f"{digest}  {name}" for name, digest in manifest.sources.items()]
