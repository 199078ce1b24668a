"""Each type of an item is a case of its own, which makes much code. So these run on the VM alone."""

from pathlib import Path

from tests.nn.agreement import differences_in


def test_agrees_with_cpython(tmp_path):
    assert differences_in(Path(__file__).parent / "programs" / "mixed_containers.py", tmp_path) == []
