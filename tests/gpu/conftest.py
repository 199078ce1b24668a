"""One emulated build of model.py, which each test loads afresh."""

from pathlib import Path

import pytest

import msc
from msc.driver import Compilation
from msc.settings import Settings


@pytest.fixture(scope="session")
def emulated_folder(tmp_path_factory):
    compilation = Compilation(Path(__file__).with_name("model.py"), Settings(target="cuda-emulated"))
    return compilation.write(tmp_path_factory.mktemp("emulated") / "model")


@pytest.fixture
def built(emulated_folder):
    return msc.load(emulated_folder)
