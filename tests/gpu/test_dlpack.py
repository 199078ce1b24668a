"""Arrays of another library on the same GPU go in and out with no copy, in stream order.

That library is played here. NumPy writes and reads its capsules, so their layout is not this project's own idea of it.
"""

import ctypes
import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import msc
from tests.gpu.stand_in import DEFAULT_STREAM, NON_BLOCKING, Driver

pytestmark = pytest.mark.xdist_group("gpu")

CPU, CUDA = 1, 2
X = np.arange(300, dtype=np.float32)
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def relabelled(capsule, old, new):
    """Changes the device type of a capsule's tensor."""
    name = _name_of(capsule)
    device_type = ctypes.c_int32.from_address(_pointer_in(capsule, name) + (40 if b"versioned" in name else 8))
    assert device_type.value == old
    device_type.value = new
    return capsule


class Tensor:
    """`view` has a device address, so only its geometry may be used. Its data is on its way, on a stream of its own."""

    def __init__(self, driver, view, stream):
        self.driver, self.view, self.stream, self.device = driver, view, stream, (CUDA, 0)

    def __getitem__(self, key):
        return type(self)(self.driver, self.view[key], self.stream)

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream, max_version=None):
        assert stream == DEFAULT_STREAM
        self.driver.cuStreamSynchronize(self.stream)
        return relabelled(self.view.__dlpack__(max_version=max_version), CPU, CUDA)


class OldTensor(Tensor):
    def __dlpack__(self, *, stream):
        return super().__dlpack__(stream=stream)


class Library:
    def __init__(self, driver):
        self.driver, self.stream, self._in_flight = driver, driver.make("cuStreamCreate", NON_BLOCKING), []

    def put(self, array, cls=Tensor, stream=None):
        address = self.driver.make("cuMemAlloc_v2", max(array.nbytes, 1))
        self._in_flight.append(array)
        self.driver.cuMemcpyHtoDAsync_v2(address, array.ctypes.data, array.nbytes, stream or self.stream)
        memory = (ctypes.c_char * array.nbytes).from_address(address)
        return cls(self.driver, np.ndarray(array.shape, array.dtype, memory), self.stream)

    def take(self, result, **changes):
        def capsule(**options):
            return relabelled(result.__dlpack__(**options | changes), CUDA, CPU)

        assert result.__dlpack_device__() == (CUDA, 0)
        return Tensor(self.driver, np.from_dlpack(SimpleNamespace(__dlpack__=capsule)), self.stream)

    def start_reading(self, tensor):
        view = tensor.view
        low, high = np.lib.array_utils.byte_bounds(view)
        memory = np.zeros(high - low, np.uint8)
        self.driver.cuMemcpyDtoHAsync_v2(memory.ctypes.data, low, memory.size, self.stream)
        return np.ndarray(view.shape, view.dtype, memory, view.ctypes.data - low, view.strides)

    def get(self, array):
        copy = self.start_reading(array if isinstance(array, Tensor) else self.take(array))
        self.driver.cuStreamSynchronize(self.stream)
        return copy


@pytest.fixture
def other(emulated_folder):
    with Driver(emulated_folder / "libmodel.so").current() as driver:
        library = Library(driver)
        yield library
        driver.cuCtxSynchronize()


@pytest.mark.parametrize("cls", [Tensor, OldTensor])
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_nothing_passes_through_the_host(built, other, cls, dtype):
    result = built.doubled(built.doubled(other.put(X.astype(dtype), cls)))
    assert (result.shape, result.dtype) == (X.shape, dtype)
    np.testing.assert_array_equal(other.get(result), 4 * X)
    np.testing.assert_array_equal(other.get(other.take(result, max_version=None)), 4 * X)
    counts = built.__msc__.statistics()
    assert (counts.launches, counts.uploads, counts.downloads) == (2, 0, 0)


def test_work_on_the_default_stream_comes_first(built, other):
    np.testing.assert_array_equal(other.get(built.doubled(other.put(X, stream=DEFAULT_STREAM))), 2 * X)


@pytest.mark.parametrize("start", [0, 1], ids=["aligned", "misaligned"])
def test_written_in_place(built, other, start):
    whole = other.put(X)
    out = whole[start:]
    same, odd = built.add_into(out, X[start:])
    assert same is out
    assert other.take(odd).view.ctypes.data == out.view[1:].ctypes.data
    np.testing.assert_array_equal(other.get(odd), 2 * X[start + 1 :: 2])
    np.testing.assert_array_equal(other.get(whole), np.concatenate([X[:start], 2 * X[start:]]))


def test_written_before_an_exception(built, other):
    x = other.put(X)
    assert built.bump(x, 7) == 8
    with pytest.raises(IndexError):
        built.bump(x, 300)
    np.testing.assert_array_equal(other.get(x), X + 2)


def test_an_array_that_no_kernel_touches_still_comes_to_the_host(built, other):
    assert built.horner(other.put(X)) == built.horner(X) == 596


def test_host_code_sees_and_changes_it(built, other):
    x = other.put(X)
    ordered, text = built.running(x)
    assert text == "300 items"
    np.testing.assert_array_equal(other.get(x), X.cumsum())
    np.testing.assert_array_equal(other.get(ordered), np.sort(-X.cumsum()))


def test_state_is_returned_as_a_copy(built, other):
    first, second = built.accumulate(other.put(X)), built.accumulate(other.put(X))
    np.testing.assert_array_equal(other.get(first), X[::-3])
    np.testing.assert_array_equal(other.get(second), 2 * X[::-3])


def test_an_argument_that_is_kept_outlives_its_memory(built, other):
    x = other.put(X)
    built.swap(x)
    other.driver.cuMemFree_v2(x.view.ctypes.data)
    np.testing.assert_array_equal(built.swap(X[:5]), 2 * X)


def test_empty(built, other):
    assert other.take(built.doubled(other.put(X[:0]))).view.shape == (0,)


def test_dropped_results_return_to_the_pool(built, other):
    x = other.put(X)
    held = other.take(built.doubled(x))
    assert built.doubled(x).__dlpack__() is not None  # A capsule that nothing consumes gives its memory back too.
    size = built.__msc__.statistics().device_bytes
    for _ in range(5):
        other.take(built.doubled(x[4:]))
    assert built.__msc__.statistics().device_bytes == size
    np.testing.assert_array_equal(other.get(held), 2 * X)


def test_work_on_a_dropped_result_ends_before_its_memory_is_reused(built, other):
    copy = other.start_reading(other.take(built.doubled(other.put(X))))
    built.doubled(-X)
    other.driver.cuStreamSynchronize(other.stream)
    np.testing.assert_array_equal(copy, 2 * X)


def test_a_result_outlives_its_module(emulated_folder, other):
    result = msc.load(emulated_folder).doubled(other.put(X))
    gc.collect()
    np.testing.assert_array_equal(other.get(result), 2 * X)


def test_the_producer_gets_its_memory_back(built, other):
    x = other.put(X)
    view = weakref.ref(x.view)
    odd = built.add_into(x, X)[1]
    del x
    assert view() is not None
    del odd
    assert view() is None


def test_refusals_name_the_argument(built, other):
    x = other.put(X)
    with pytest.raises(ValueError, match="'x' is on the GPU, and so must be C-contiguous"):
        built.bump(x[::2], 0)
    with pytest.raises(ValueError, match="'out' is written to, but overlaps argument 'x'"):
        built.add_into(x[:100], x[48:148])
    with pytest.raises(TypeError, match="'x' must be an array of float32, not an array of float64"):
        built.bump(other.put(np.zeros(3)), 0)
    with pytest.raises(ValueError, match="'x' must have rank 2, not 1"):
        built.softmax(x)
    x.view.flags.writeable = False
    with pytest.raises(ValueError, match="'x' is written to, but is read-only"):
        built.bump(x, 0)
    with pytest.raises(ValueError, match="'x' cannot be shared through DLPack"):
        built.bump(OldTensor(x.driver, x.view, x.stream), 0)
    x.device = (CUDA, 1)
    with pytest.raises(ValueError, match="'x' is on GPU 1"):
        built.bump(x, 0)
    x.device = (CPU, 0)
    with pytest.raises(TypeError, match="'x' must be a NumPy array or GPU array of float32"):
        built.bump(x, 0)


def test_a_result_is_never_copied_unasked(built, other):
    result = built.doubled(other.put(X))
    with pytest.raises(TypeError, match="on the GPU"):
        np.asarray(result)
    with pytest.raises(BufferError):
        result.__dlpack__(dl_device=(CPU, 0))
