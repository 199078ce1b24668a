"""Makes `python -m msc` the `msc` command."""

from msc.cli.main import main

main()
