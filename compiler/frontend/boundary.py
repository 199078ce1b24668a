"""What one build learns about its boundary as it goes: the closures that leave it, and the callbacks that it calls."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

from msc.compiler.diagnostics import Location
from msc.compiler.frontend.values import Site
from msc.runtime import schema


@dataclass(frozen=True)
class Exit:
    """A closure in a result. Its own entry, `call.entry`, is compiled after the one that returns it."""

    call: schema.ExportSpec
    location: Location | None


@dataclass
class Boundary:
    exits: dict[Hashable, Exit] = field(default_factory=dict)
    parameters: dict[str, tuple[schema.Type, ...]] = field(default_factory=dict)
    """The types that each entry takes."""
    typings: list[tuple[schema.Type, ...]] = field(default_factory=list)
    """The types that closures have been given for their parameters. A closure holds its position here."""
    records: dict[str, type] = field(default_factory=dict)
    """The classes behind the record types that closures take and callbacks return."""
    callbacks: dict[str, object] = field(default_factory=dict)
    type_names: dict[Site, str] = field(default_factory=dict)
    """What the type of a site's objects is called, should it contain itself."""
    writers: dict[Hashable, partial[None]] = field(default_factory=dict)
    """For each such type, what writes one level of it."""


def closure_site(entry: str) -> Site:
    """Where the cells live whose "value" is a closure that `entry` calls. Every entry shares their layout."""
    return "closure", entry
