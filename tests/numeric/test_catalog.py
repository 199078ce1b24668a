"""The table of supported names is sound, and the page made from it is current."""

import math
from collections import Counter
from pathlib import Path

import scipy.special

from msc.compiler.frontend.numeric import reference
from msc.compiler.frontend.numeric.catalog import entries, lookup
from msc.compiler.frontend.numeric.marked import resolve

NEWER_THAN_PYTHON_3_11 = {"builtins.int.is_integer"}


def test_every_name_exists():
    assert {entry.name for entry in entries() if resolve(entry.name) is None} <= NEWER_THAN_PYTHON_3_11


def test_no_name_has_two_meanings():
    assert [name for name, count in Counter(entry.name for entry in entries()).items() if count > 1] == []


def test_lookup_is_by_the_real_object():
    assert lookup(scipy.special.erf) is not None
    assert lookup(math.sqrt) is not None
    assert lookup(scipy.special.zeta) is None


def test_the_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "numpy.md"
    assert page.read_text() == reference.page(), f"run: python -m {reference.__name__} > docs/numpy.md"
