"""What the subcommands have in common: the build flags, `--json`, and an exit status in place of a traceback."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from msc.settings import FORMATS, PRECISIONS, QUANTIZATIONS, Settings

Handler = Callable[..., None]
Decorator = Callable[[Handler], Handler]

MODEL = click.Path(exists=True, dir_okay=False, path_type=Path)
ARTIFACT = click.Path(exists=True, file_okay=False, path_type=Path)


_BUILD_FLAGS: tuple[Decorator, ...] = (
    click.option(
        "--export",
        "exports",
        multiple=True,
        metavar="SIGNATURE",
        help="Export a function that has no decorator, as in 'predict(f32[batch, 784], int)'. Repeatable.",
    ),
    click.option("--target", metavar="NAME", help="The system to build for.  [default: this one]"),
    click.option(
        "--cpu",
        metavar="NAME",
        help="The oldest CPU to run on, 'native', or a list with commas to pick from at load."
        "  [default: x86-64-v3 on x86]",
    ),
    click.option("--gpu-arch", metavar="NAME", help="The oldest GPU to run on, for --target cuda.  [default: sm_80]"),
    click.option("--strict", is_flag=True, help="Use no algebraically equal forms around contractions."),
    click.option("--fast-math", is_flag=True, help="Let the sums in your own loops be reordered."),
    click.option("--strip", is_flag=True, help="Leave the typed IR out of the artifact."),
    click.option("--no-cache", "cache", flag_value=False, default=True, help="Compile the model afresh."),
    click.option("--debug", is_flag=True, help="Keep symbols and the model's line numbers, for gdb and perf."),
    click.option("--link", "links", multiple=True, type=MODEL, help="A .c, .o or .a file of C primitives. Repeatable."),
    click.option("--precision", type=click.Choice(PRECISIONS), help="Keep the weights of products in 16 bits."),
    click.option("--quantize", type=click.Choice(QUANTIZATIONS), help="Store constant weights in 8 bits, with scales."),
)


def with_build_flags(handler: Handler, formats: tuple[str, ...] = FORMATS) -> Handler:
    """Adds the build flags, and passes them to `handler` as its `settings`."""

    @functools.wraps(handler)
    def gathering(**parameters: Any) -> None:
        flags = {field.name: parameters.pop(field.name) for field in dataclasses.fields(Settings)}
        handler(settings=Settings(**flags), **parameters)

    decorated: Handler = click.option(
        "--format", type=click.Choice(formats), default="dir", show_default=True, help="What to make."
    )(gathering)
    for flag in reversed(_BUILD_FLAGS):
        decorated = flag(decorated)
    return decorated


def with_reporter(handler: Handler) -> Handler:
    """Adds `--json`, passes `handler` a `reporter`, and reports whatever it raises."""

    @click.option("--json", "as_json", is_flag=True, help="Write the result, or the errors, as JSON.")
    @functools.wraps(handler)
    def reporting(as_json: bool, **parameters: Any) -> None:
        from msc.cli.reporting import Reporter

        reporter = Reporter(as_json)
        with reporter.session():
            handler(reporter=reporter, **parameters)

    return reporting
