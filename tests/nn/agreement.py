"""Runs a differential program on the VM alone, as the samples cover native code."""

from contextlib import closing

from tests.differential.cases import read_cases
from tests.differential.runner import Runner


def differences_in(path, scratch):
    cases = read_cases(path)
    with closing(Runner(path, cases, scratch)) as runner:
        return [f"{case}: {found}" for case in cases for found in runner.differences(case, "vm_typed")]
