import textwrap

import pytest

from msc.driver import Compilation
from msc.settings import Settings


@pytest.fixture
def compiled(tmp_path):
    def compile_(signature, source, **flags):
        path = tmp_path / "model.py"
        path.write_text("import numpy as np\n" + textwrap.dedent(source))
        return Compilation(path, Settings((f"f({signature})",), **flags))

    return compile_
