"""Runs the checks on any files, a function at a time."""

import argparse
import sys
import tempfile
import traceback
from pathlib import Path

from tests.transforms.building import ENGINES, Build, functions_in
from tests.transforms.checks import CHECKS

parser = argparse.ArgumentParser(prog="python -m tests.transforms")
parser.add_argument("files", nargs="+", type=Path)
parser.add_argument("-e", "--engine", choices=ENGINES, default=ENGINES[0])
parser.add_argument("-c", "--check", choices=CHECKS, action="append")
parser.add_argument("-k", "--word", default="")
options = parser.parse_args()

runs = [
    (path.absolute(), name, check)
    for path in options.files
    for name in functions_in(path)
    if options.word in name
    for check in options.check or CHECKS
]
failures = 0
for path, name, check in runs:
    try:
        with tempfile.TemporaryDirectory() as folder:
            Build(path, [name], check, options.engine, Path(folder)).verify(name)
    except Exception as error:
        failures += 1
        cause = error.__cause__ or error
        print(f"{path.name} {name} {check}: {error}"[:1200], *traceback.format_tb(cause.__traceback__)[-3:], flush=True)
print(f"{len(runs) - failures} of {len(runs)} checks hold")
sys.exit(failures > 0)
