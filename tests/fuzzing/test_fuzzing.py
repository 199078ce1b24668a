"""Random programs do what CPython does."""

import os

import pytest

from tests.fuzzing.arrays import ArrayWriter
from tests.fuzzing.batches import differences, draw, report
from tests.fuzzing.objects import ObjectWriter
from tests.fuzzing.scalars import ScalarWriter

FIRST_SEED = int(os.environ.get("MSC_FUZZ_SEED", "0"))
BATCHES = int(os.environ.get("MSC_FUZZ_BATCHES", "1"))


@pytest.mark.parametrize(("writer", "count"), [(ScalarWriter, 4), (ObjectWriter, 3), (ArrayWriter, 10)])
@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + BATCHES))
def test_random_functions_agree_with_cpython(writer, count, seed):
    samples = draw(writer, seed, count)
    assert len(samples) == count
    for difference in differences(samples, ("vm_typed", "native")):
        pytest.fail(report(*difference), pytrace=False)
