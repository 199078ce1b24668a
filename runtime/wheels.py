"""Packs an artifact as a wheel that depends only on NumPy."""

from __future__ import annotations

import base64
import hashlib
import keyword
import re
import struct
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Final

from msc.runtime.manifest import ArtifactError, Manifest, read_manifest

_VERSION: Final = re.compile(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z0-9]+(\.[a-z0-9]+)*)?", re.ASCII)
_LINUX_PLATFORMS: Final[Mapping[str, str]] = {
    "x86_64-linux": "manylinux_2_17_x86_64",
    "aarch64-linux": "manylinux_2_17_aarch64",
    "x86_64-linux-musl": "musllinux_1_2_x86_64",
}
_LC_BUILD_VERSION: Final = 0x32


def check_version(version: object) -> str:
    if not isinstance(version, str) or not _VERSION.fullmatch(version):
        raise ArtifactError(f"__version__ is {version!r}, and a wheel needs a string such as '1.2.0' or '2.0rc1'")
    return version


def write_wheel(artifact: Path, version: str, directory: Path) -> Path:
    """Writes the whole wheel into `directory` or changes nothing. The same artifact always gives the same bytes."""
    manifest = read_manifest(artifact)
    package, tag = _package_name(manifest), f"cp311-abi3-{_platform(manifest, artifact)}"
    release = f"{package.lower()}-{version}"
    path = directory / f"{release}-{tag}.whl"
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory, prefix=".msc-wheel-") as folder:
            _zip(Path(folder, path.name), _members(artifact, package, version, tag), f"{release}.dist-info/RECORD")
            Path(folder, path.name).replace(path)
    except OSError as fault:
        raise ArtifactError(f"cannot write {path}: {fault.strerror or fault}") from fault
    return path


def _package_name(manifest: Manifest) -> str:
    name = manifest.name if re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", manifest.name) else manifest.symbol_prefix
    return f"model_{name}" if keyword.iskeyword(name) else name


def _platform(manifest: Manifest, artifact: Path) -> str:
    """For macOS, the oldest release that the library's Mach-O header allows."""
    if manifest.target in _LINUX_PLATFORMS:
        return _LINUX_PLATFORMS[manifest.target]
    library, position = (artifact / manifest.library).read_bytes(), 32
    while (command := struct.unpack_from("<4I", library, position))[0] != _LC_BUILD_VERSION:
        position += command[1]
    return f"macosx_{command[3] >> 16}_0_arm64"


def _members(artifact: Path, package: str, version: str, tag: str) -> Iterator[tuple[str, bytes]]:
    for path in sorted(artifact.iterdir()):
        yield f"{package}/{path.name}", path.read_bytes()
    yield f"{package}/py.typed", b""
    metadata = ["Metadata-Version: 2.1", f"Name: {package}", f"Version: {version}", "Requires-Python: >=3.11"]
    files = {
        "METADATA": [*metadata, "Requires-Dist: numpy>=2"],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: msc", "Root-Is-Purelib: false", f"Tag: {tag}"],
    }
    for name, lines in files.items():
        yield f"{package.lower()}-{version}.dist-info/{name}", "".join(f"{line}\n" for line in lines).encode()


def _zip(path: Path, members: Iterator[tuple[str, bytes]], record_name: str) -> None:
    record = ""
    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, content: bytes) -> None:
            entry = zipfile.ZipInfo(name)  # dated 1980
            entry.external_attr = (0o100755 if name.endswith(".so") else 0o100644) << 16
            # Weights hardly shrink, and take long to try.
            archive.writestr(
                entry, content, zipfile.ZIP_STORED if name.endswith(".safetensors") else zipfile.ZIP_DEFLATED
            )

        for name, content in members:
            add(name, content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            record += f'"{name}",sha256={digest},{len(content)}\n'
        add(record_name, f"{record}{record_name},,\n".encode())
