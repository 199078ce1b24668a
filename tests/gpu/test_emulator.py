"""Each of the emulator's checks fires: on wrong kernels, on misuse of the driver, and on a schedule made wrong."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest

import msc
from msc.compiler.codegen.gpu.emulation import EmulatedDevice
from msc.driver import Compilation
from msc.passes.machine import host_target
from msc.runtime.linking import run_zig
from msc.settings import Settings
from tests.gpu.stand_in import DEFAULT_STREAM, NON_BLOCKING, THREAD_LOCAL, Driver

pytestmark = pytest.mark.xdist_group("gpu")

SOURCE = Path(__file__).with_name("faulty_kernels.c").read_text()
KERNELS = re.findall(r"^KERNEL\((\w+)\)", SOURCE, re.MULTILINE)
MAX_DYNAMIC_SHARED_BYTES = 8


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("faulty") / "faulty.so"
    arguments = ["-shared", "-DMSC_EMULATED", f"-DKERNELS={','.join(KERNELS)}", "kernels.c"]
    library.write_bytes(run_zig(host_target(), arguments, {"kernels.c": SOURCE.encode()}, library.name))
    return Driver(library)


class Gpu:
    """A stream, and a buffer that holds 0 to 63."""

    def __init__(self, driver):
        self.driver, self.words = driver, np.arange(64, dtype=np.int32)
        self.module = driver.make("cuModuleLoadDataEx", b"", 0, 0, 0)
        self.stream, self.buffer = driver.make("cuStreamCreate", NON_BLOCKING), driver.make("cuMemAlloc_v2", 256)
        self.upload()
        self.wait()

    def upload(self, offset=0):
        self.driver.cuMemcpyHtoDAsync_v2(self.buffer + offset, self.words.ctypes.data, 256, self.stream)

    def download(self, offset=0):
        self.driver.cuMemcpyDtoHAsync_v2(self.words.ctypes.data, self.buffer + offset, 256, self.stream)

    def wait(self):
        self.driver.cuStreamSynchronize(self.stream)

    def launch(self, name, blocks=1, threads=64, shared=256, allowed=None):
        function = self.driver.make("cuModuleGetFunction", self.module, f"k{KERNELS.index(name)}".encode())
        if allowed:
            self.driver.cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED_BYTES, allowed)
        slot = (ctypes.c_uint64 * 2)(self.buffer)
        arguments = (ctypes.c_void_p * 1)(ctypes.addressof(slot))
        self.driver.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, self.stream, arguments, 0)


@pytest.fixture
def gpu(driver):
    with driver.current():
        yield Gpu(driver)


def test_a_right_kernel_runs_when_it_is_waited_for(gpu):
    gpu.launch("reverses")
    gpu.download()
    assert gpu.words.tolist() == list(range(64))
    gpu.wait()
    assert gpu.words.tolist() == list(reversed(range(64)))


@pytest.mark.parametrize(
    ("name", "blocks", "message"),
    [
        ("writes_past_the_end", 1, "k1, thread 63 of block 0 writes 4 bytes at offset 256 of device .* out of the b"),
        ("reads_before_the_start", 1, "offset -4 of device memory, out of the bounds of its 256 bytes"),
        ("leaves_shared_memory", 1, "of shared memory, out of the bounds"),
        ("reads_the_host", 1, "not device memory"),
        ("is_misaligned", 1, "of device memory, which is misaligned"),
        ("is_misaligned_in_shared", 1, "of shared memory, which is misaligned"),
        ("reads_what_another_block_left", 2, "block 1 reads .* of shared memory, which nothing has written"),
        ("skips_a_barrier", 1, "thread 32 .* diverged: it is at its end, and thread 0 is at a block barrier"),
        ("takes_two_barriers", 1, "it is at a block barrier, and thread 0 is at another"),
        ("skips_a_shuffle", 1, "thread 5 .* thread 0 is at a shuffle"),
        ("writes_one_word", 1, "race with a write by another thread"),
        ("writes_in_every_block", 2, "race with a write by another block"),
        ("overwrites_what_a_block_read", 2, "race with a read by another block"),
        ("overwrites_what_a_warp_read", 1, "thread 63 .* race with a read by another thread"),
        ("reads_what_a_block_updated", 2, "race with an atomic update by another block"),
        ("updates_what_a_thread_wrote", 1, "thread 1 of block 0 updates .* race with a write"),
        ("updates_what_nothing_wrote", 1, "updates .* which nothing has written"),
        ("trusts_a_shuffle", 1, "thread 0 of block 0 reads .* race with a write"),
        ("trusts_a_warp_barrier", 1, "thread 32 of block 0 reads .* race with a write"),
    ],
)
def test_wrong_kernels(gpu, name, blocks, message):
    gpu.launch(name, blocks)
    with pytest.raises(RuntimeError, match=message):
        gpu.wait()


def test_a_shuffle_in_part_of_a_warp(gpu):
    gpu.launch("shuffles", threads=48)
    with pytest.raises(RuntimeError, match=r"thread 32 .* part of one"):
        gpu.wait()


def test_reading_what_nothing_wrote(gpu):
    gpu.buffer = gpu.driver.make("cuMemAlloc_v2", 256)
    gpu.launch("reads")
    with pytest.raises(RuntimeError, match="of device memory, which nothing has written"):
        gpu.wait()


def test_freeing_what_is_still_to_be_used(gpu):
    gpu.launch("reads")
    gpu.driver.cuMemFree_v2(gpu.buffer)
    with pytest.raises(RuntimeError, match="not device memory"):
        gpu.wait()
    with pytest.raises(RuntimeError, match="not an allocation"):
        gpu.driver.cuMemFree_v2(gpu.buffer)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"blocks": 0}, "a launch of 0 blocks"),
        ({"blocks": 2**31}, "a launch of 2147483648 blocks"),
        ({"threads": 257}, "257 by 1 threads"),
        ({"shared": 49 << 10}, "shared memory, which is beyond the limit"),
        ({"allowed": 100 << 10}, "more than some GPUs have"),
    ],
)
def test_launch_limits(gpu, sizes, message):
    gpu.launch("reads", shared=64 << 10, allowed=64 << 10)
    gpu.wait()
    with pytest.raises(RuntimeError, match=message):
        gpu.launch("reads", **sizes)


def test_no_current_context(driver):
    with pytest.raises(RuntimeError, match="cuMemAlloc_v2 with no current context"):
        driver.make("cuMemAlloc_v2", 8)


@pytest.mark.parametrize("copy", [Gpu.upload, Gpu.download])
def test_copies_out_of_range(gpu, copy):
    copy(gpu, offset=4)
    with pytest.raises(RuntimeError, match="a copy of 256 bytes is out of range"):
        gpu.wait()


def test_a_copy_the_wrong_way(gpu):
    with pytest.raises(RuntimeError, match="mixes up host and device"):
        gpu.driver.cuMemcpyHtoDAsync_v2(gpu.words.ctypes.data, gpu.buffer, 4, gpu.stream)


@pytest.mark.parametrize(
    "misuse",
    [Gpu.wait, lambda gpu: gpu.driver.cuCtxSynchronize(), lambda gpu: gpu.driver.make("cuMemAlloc_v2", 8)],
    ids=["waiting", "waiting_for_all", "allocating"],
)
def test_what_spoils_a_capture(gpu, misuse):
    gpu.driver.cuStreamBeginCapture_v2(gpu.stream, THREAD_LOCAL)
    with pytest.raises(RuntimeError, match="during a capture"):
        misuse(gpu)
    with pytest.raises(RuntimeError, match="spoiled"):
        gpu.driver.cuStreamEndCapture(gpu.stream, ctypes.byref(ctypes.c_void_p()))


def test_what_cannot_be_captured(gpu):
    with pytest.raises(RuntimeError, match="capture of the default stream"):
        gpu.driver.cuStreamBeginCapture_v2(DEFAULT_STREAM, THREAD_LOCAL)
    gpu.driver.cuStreamBeginCapture_v2(gpu.stream, THREAD_LOCAL)
    with pytest.raises(RuntimeError, match="not pinned"):
        gpu.upload()
    gpu.driver.cuStreamEndCapture(gpu.stream, ctypes.byref(ctypes.c_void_p()))


def test_a_model_raises_what_the_emulator_finds(tmp_path, monkeypatch):
    """The buffer that is read unwritten comes from the pool, where an earlier call wrote all of it."""
    model = tmp_path / "model.py"
    model.write_text(
        "import numpy as np\n"
        "def product(a): return a @ a\n"
        "def unwritten(x, count):\n    y = np.empty_like(x)\n    y[:count] = x[:count]\n    return y + 1\n"
    )
    monkeypatch.setattr(EmulatedDevice, "block_barrier", lambda self: None)
    settings = Settings(("product(f32[20, 20])", "unwritten(f32[n], int)"), "cuda-emulated")
    built = msc.load(Compilation(model, settings).write(tmp_path / "model"))
    with pytest.raises(RuntimeError, match=r"the emulator found a violation: in kernel k\d+, .* of shared memory"):
        built.product(np.ones((20, 20), np.float32))
    x = np.ones(300, np.float32)
    assert built.unwritten(x, 300).sum() == 600
    with pytest.raises(RuntimeError, match="offset 1196 of device memory, which nothing has written"):
        built.unwritten(x, 299)
