"""The rules of `manifest.json` that the writer and every reader share."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"


def digest_of(manifest: Mapping[str, Any]) -> str:
    """Covers everything but the digest itself."""
    content = {key: value for key, value in manifest.items() if key != "manifest_sha256"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def read_manifest_json(directory: str) -> dict[str, Any]:
    """Raises ImportError unless the manifest is whole, and of a format that this reader knows."""
    path = os.path.join(directory, MANIFEST_NAME)
    try:
        with open(path, "rb") as file:
            manifest = json.load(file)
    except OSError as fault:
        raise ImportError(
            f"{directory} is not an msc artifact: cannot read {MANIFEST_NAME}: {fault.strerror}"
        ) from None
    except (ValueError, RecursionError) as fault:
        raise ImportError(f"{path} is damaged: it is not valid JSON: {fault}") from None
    if not isinstance(manifest, dict) or not isinstance(version := manifest.get("format_version"), int):
        raise ImportError(f"{path} is not the manifest of an msc artifact: it has no format_version")
    if not 1 <= version <= FORMAT_VERSION:
        raise ImportError(f"{path} has format_version {version}, and this version of msc reads up to {FORMAT_VERSION}")
    if manifest.get("manifest_sha256") != digest_of(manifest):
        raise ImportError(f"{path} is damaged or was edited: it does not match its own hash")
    return manifest
