"""Reads the builds that `[tool.msc]` lists in pyproject.toml."""

from __future__ import annotations

import dataclasses
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

from msc.settings import Settings, UsageError

_KEYS: Final[Mapping[str, type]] = {
    **dict.fromkeys(("path", "output", "cpu", "gpu-arch", "format", "precision", "quantize"), str),
    **dict.fromkeys(("exports", "targets", "link"), list),
    **dict.fromkeys(("strict", "fast-math", "strip", "debug"), bool),
}
_WANTED: Final = {str: "a string", list: "a list of strings", bool: "true or false"}


@dataclass(frozen=True)
class Job:
    model: Path
    output: Path | None
    settings: Settings


def read_project(folder: Path, flags: Mapping[str, Any], output: Path | None = None) -> list[Job]:
    """From the nearest pyproject.toml at or above `folder`. `flags` are fields of `Settings` that override it."""
    import tomllib

    file = next((each for parent in (folder, *folder.parents) if (each := parent / "pyproject.toml").is_file()), None)
    try:
        tools = None if file is None else tomllib.loads(file.read_text(encoding="utf-8")).get("tool")
    except (tomllib.TOMLDecodeError, UnicodeError, OSError) as fault:
        raise UsageError(f"can't read {file}: {fault}") from None
    if file is None or not isinstance(tools, dict) or not isinstance(table := tools.get("msc"), dict):
        raise UsageError("name a model, as in `msc build model.py`, or list some under [tool.msc] in pyproject.toml")
    shared, root = dict(table), Path(os.path.relpath(file.parent))
    if not isinstance(models := shared.pop("models", None), list) or not models:
        raise UsageError(f'{file}: [tool.msc] needs a list of models, as in models = ["model.py"]')
    _check(shared, file)
    usual = root / shared.pop("output", "dist")
    jobs: list[Job] = []
    for model in models:
        own = _check(model if isinstance(model, dict) else {"path": model}, file)
        jobs += _jobs(shared | own, root, output or usual, flags)
    folders = Counter(job.output for job in jobs if job.settings.format != "wheel")
    if clashes := [place for place, count in folders.items() if count > 1]:
        raise UsageError(f"{file}: two builds would both go to {clashes[0]}; give one of them an `output`")
    return jobs


def _check(table: dict[str, Any], file: Path) -> dict[str, Any]:
    for key, value in table.items():
        if key not in _KEYS:
            raise UsageError(f"{file}: [tool.msc] has no key `{key}`; the keys are models, {', '.join(_KEYS)}")
        if not isinstance(value, _KEYS[key]) or (isinstance(value, list) and set(map(type, value)) - {str}):
            raise UsageError(f"{file}: in [tool.msc], `{key}` must be {_WANTED[_KEYS[key]]}, not {value!r}")
    return table


def _jobs(table: Mapping[str, Any], root: Path, dist: Path, flags: Mapping[str, Any]) -> Iterator[Job]:
    if "path" not in table:
        raise UsageError(f"{root / 'pyproject.toml'}: each model in [tool.msc] needs a `path`")
    if not (model := root / table["path"]).is_file():
        raise UsageError(f"{root / 'pyproject.toml'}: [tool.msc] lists {model}, and there is no such file")
    named = {key.replace("-", "_"): value for key, value in table.items()}
    plain = {field.name: named[field.name] for field in dataclasses.fields(Settings) if field.name in named}
    lists = {"exports": tuple(table.get("exports", ())), "links": tuple(root / each for each in table.get("link", ()))}
    listed = table.get("targets") or [None]
    for target in [flags["target"]] if "target" in flags else listed:
        settings = Settings(**{**plain, **lists, **flags, "target": target})
        folder = root / table["output"] if "output" in table else dist
        if settings.format != "wheel":
            folder = folder / target if len(listed) > 1 else folder
            folder = folder if "output" in table else folder / model.stem
        yield Job(model, folder, settings)
