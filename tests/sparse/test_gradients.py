"""Derivatives through sparse matrices agree with finite differences."""

from pathlib import Path

from tests.transforms.building import Build, functions_in

PATH = Path(__file__).with_name("differentiable.py")


def test_first_derivatives(tmp_path):
    names = list(functions_in(PATH))
    build = Build(PATH, names, "first_order", "vm_typed", tmp_path)
    for name in names:
        build.verify(name)
