"""Every function of the Array API standard (2024.12) has a meaning."""

import numpy as np
import pytest

from msc.compiler.frontend.numeric.catalog import lookup

STANDARD = {
    np: """
        arange asarray empty empty_like eye full full_like linspace meshgrid ones ones_like tril triu zeros zeros_like
        from_dlpack astype can_cast isdtype result_type
        abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_left_shift bitwise_invert bitwise_or
        bitwise_right_shift bitwise_xor ceil clip conj copysign cos cosh divide equal exp expm1 floor floor_divide
        greater greater_equal hypot imag isfinite isinf isnan less less_equal log log1p log2 log10 logaddexp logical_and
        logical_not logical_or logical_xor maximum minimum multiply negative nextafter not_equal positive pow real
        reciprocal remainder round sign signbit sin sinh square sqrt subtract tan tanh trunc
        take take_along_axis matmul matrix_transpose tensordot vecdot
        broadcast_arrays broadcast_to concat expand_dims flip moveaxis permute_dims repeat reshape roll squeeze stack
        tile unstack argmax argmin count_nonzero nonzero searchsorted where
        unique_all unique_counts unique_inverse unique_values argsort sort
        cumulative_prod cumulative_sum max mean min prod std sum var all any diff
    """,
    np.linalg: """
        cholesky cross det diagonal eigh eigvalsh inv matmul matrix_norm matrix_power matrix_rank matrix_transpose outer
        pinv qr slogdet solve svd svdvals tensordot trace vecdot vector_norm
    """,
    np.fft: "fft ifft fftn ifftn rfft irfft rfftn irfftn hfft ihfft fftfreq rfftfreq fftshift ifftshift",
    np.ndarray: "dtype mT ndim shape size T",
}


@pytest.mark.parametrize("owner", STANDARD, ids=lambda owner: owner.__name__)
def test_the_standard_is_covered(owner):
    assert [name for name in STANDARD[owner].split() if lookup(getattr(owner, name)) is None] == []
