"""Replaces a folder in one step, so that a failed or killed build leaves the old one whole."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import shutil
import sys
import uuid
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Final

_DRAFT_PREFIX: Final = ".msc-draft-"
_AT_FDCWD: Final = -100
_EXCHANGE: Final = 2  # RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS


@contextlib.contextmanager
def replacing(destination: Path, own_files: Callable[[Path], Collection[str]]) -> Iterator[Path]:
    """Gives an empty folder that takes the place of `destination` if the block ends normally.

    `own_files` says what may be dropped from the old folder, or raises to keep it. Anything else moves to the new one.
    """
    parent = destination.parent
    parent.mkdir(parents=True, exist_ok=True)
    draft = parent / f"{_DRAFT_PREFIX}{uuid.uuid4().hex}"
    with contextlib.ExitStack() as stack:
        with _locked(parent):
            _remove_abandoned_drafts(parent)
            draft.mkdir()
            stack.callback(shutil.rmtree, draft, ignore_errors=True)
            stack.enter_context(_locked(draft))
        yield draft
        with _locked(parent):
            _publish(draft, destination, own_files)


def _publish(draft: Path, destination: Path, own_files: Callable[[Path], Collection[str]]) -> None:
    if not destination.exists():
        draft.rename(destination)
        return
    foreign = {*os.listdir(destination)} - {*own_files(destination), *os.listdir(draft)}
    _exchange(draft, destination)
    for name in foreign:
        (draft / name).rename(destination / name)


@contextlib.contextmanager
def _locked(folder: Path, wait: bool = True) -> Iterator[bool]:
    """Yields whether it got the lock, which some network file systems never give."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError:
            obtained = False
        else:
            obtained = True
        yield obtained
    finally:
        os.close(descriptor)


def _remove_abandoned_drafts(parent: Path) -> None:
    """A running build holds the lock on its draft, so one that can be locked was left by a killed build."""
    for draft in parent.glob(f"{_DRAFT_PREFIX}*"):
        with contextlib.suppress(OSError), _locked(draft, wait=False) as abandoned:
            if abandoned:
                shutil.rmtree(draft)


def _exchange(first: Path, second: Path) -> None:
    libc, paths = ctypes.CDLL(None, use_errno=True), (os.fsencode(first), os.fsencode(second))
    if hasattr(libc, "renamex_np" if sys.platform == "darwin" else "renameat2"):
        if sys.platform == "darwin":
            failed = libc.renamex_np(*paths, _EXCHANGE)
        else:
            failed = libc.renameat2(_AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _EXCHANGE)
        if not failed:
            return
        if (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EXDEV):
            raise OSError(code, os.strerror(code), str(second))

    # Where the file system cannot swap, the old folder is whole but under another name for a moment.
    aside = second.with_name(f".msc-old-{uuid.uuid4().hex}")
    shutil.move(second, aside)
    try:
        first.rename(second)
    except OSError:
        aside.rename(second)
        raise
    aside.rename(first)
