"""The runtime declares the driver's functions and numbers as NVIDIA's own `cuda.h` does."""

import re

import pytest

from msc.passes.machine import host_target
from msc.runtime.linking import LinkError, run_zig
from msc.runtime.sources import C_FOLDER
from tests.gpu.toolkit import needs_toolkit, toolkit_file

pytestmark = needs_toolkit

OURS = (C_FOLDER / "cuda" / "driver.h").read_text()
TYPES = {
    "cu_result": "CUresult",
    "cu_address": "CUdeviceptr",
    "cu_context": "CUcontext",
    "cu_module": "CUmodule",
    "cu_function": "CUfunction",
    "cu_stream": "CUstream",
    "cu_graph": "CUgraph",
    "cu_graph_exec": "CUgraphExec",
}
NUMBERS = {
    "CU_OUT_OF_MEMORY": "CUDA_ERROR_OUT_OF_MEMORY",
    "CU_NO_DEVICE": "CUDA_ERROR_NO_DEVICE",
    "CU_UNSUPPORTED_PTX_VERSION": "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    "CU_CAPTURE_INVALIDATED": "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
    "CU_STREAM_NON_BLOCKING": "CU_STREAM_NON_BLOCKING",
    "CU_CAPTURE_THREAD_LOCAL": "CU_STREAM_CAPTURE_MODE_THREAD_LOCAL",
    "CU_MAX_DYNAMIC_SHARED_BYTES": "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
    "CU_JIT_ERROR_LOG": "CU_JIT_ERROR_LOG_BUFFER",
    "CU_JIT_ERROR_LOG_BYTES": "CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES",
    "CU_STREAM_LEGACY": "CU_STREAM_LEGACY",
}
# cuda.h makes the plain name of a function a macro for its current version.
FUNCTIONS = """
#define TEXT(expanded) #expanded
#define CHECK(name, symbol, parameters) \
    _Static_assert(sizeof TEXT(symbol) == sizeof #symbol, #symbol " is outdated"); \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), CUresult parameters), #symbol " differs");
MSC_DRIVER_FUNCTIONS(CHECK)
"""


def compile_beside_cuda(header):
    """Our names for NVIDIA's types get their meaning there, after our own meaning has given its size."""
    assert set(re.findall(r"\bCU_\w+", header)) == set(NUMBERS)
    pairs = [(f"sizeof({ours})", f"sizeof({theirs})") for ours, theirs in TYPES.items()]
    pairs += [(f"(intptr_t)MSC_{ours}", f"(intptr_t){theirs}") for ours, theirs in NUMBERS.items()]
    lines = [
        f'#include "{toolkit_file("cuda.h")}"',
        re.sub(r"\bCU_", "MSC_CU_", header),
        *(f'_Static_assert({ours} == {theirs}, "{ours} differs");' for ours, theirs in pairs),
        *(f"#define {ours} {theirs}" for ours, theirs in TYPES.items()),
        FUNCTIONS,
    ]
    return run_zig(host_target(), ["-c", "check.c"], {"check.c": "\n".join(lines).encode()}, "check.o")


def test_every_declaration_is_nvidias():
    assert compile_beside_cuda(OURS)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("cuMemAlloc_v2", "cuMemAlloc", "cuMemAlloc is outdated"),
        ("unsigned word, size_t count", "size_t count, unsigned word", "cuMemsetD32Async differs"),
        ("CU_NO_DEVICE = 100", "CU_NO_DEVICE = 101", "CU_NO_DEVICE differs"),
    ],
)
def test_a_wrong_declaration_is_noticed(right, wrong, message):
    with pytest.raises(LinkError, match=message):
        compile_beside_cuda(OURS.replace(right, wrong))
