"""Timings of msc beside its peers. Run each module from the checkout with `python -m`."""
