"""Makes `python -m msc` the `msc` command."""

from msc.cli.main import run_process

run_process()
