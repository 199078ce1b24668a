"""Random programs have the derivatives that finite differences give."""

from random import Random

import hypothesis
import pytest
from hypothesis import strategies

from tests.fuzzing.test_fuzzing import BATCHES, FIRST_SEED
from tests.transforms.building import Build
from tests.transforms.checks import CHECKS
from tests.transforms.smooth_programs import PREAMBLE, SmoothWriter


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + BATCHES))
def test_a_random_function(tmp_path_factory, seed, check):
    @hypothesis.seed(seed)
    @hypothesis.settings(max_examples=2, database=None, deadline=None, phases=[hypothesis.Phase.generate])
    @hypothesis.given(strategies.integers())
    def run(number):
        source = SmoothWriter(Random(f"{seed} {check} {number}")).sample(2 if check == "first_order" else 1).source("f")
        hypothesis.note(source)
        (path := tmp_path_factory.mktemp("smooth") / "smooth.py").write_text(f"{PREAMBLE}\n{source}\n")
        Build(path, ["f"], check, "native" if check == "first_order" else "vm_typed", path.parent).verify("f")

    run()
