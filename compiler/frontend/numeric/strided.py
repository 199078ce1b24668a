"""`as_strided`, the one view whose addresses the model chooses, and which therefore needs checking."""

import dataclasses

from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import views
from msc.compiler.frontend.numeric.arguments import indices_of, shape_of
from msc.compiler.frontend.numeric.checks import check
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.numeric.python_numbers import exact
from msc.compiler.frontend.values import NONE, TRUE, Abstract, is_none
from msc.compiler.ir import forms
from msc.compiler.ir.types import MAX_SIZE
from msc.compiler.library.numpy.marks import implements


@implements("numpy.lib.stride_tricks.as_strided")
def as_strided(
    cx: Context, x: Abstract, shape: Abstract = NONE, strides: Abstract = NONE, *, writeable: Abstract = TRUE
) -> Abstract:
    """The view is checked to lie in the buffer. It is read-only whatever is asked, as its elements may overlap."""
    b, source = cx.builder, as_array(cx, x)
    sizes, width = source.shape if is_none(shape) else shape_of(cx, shape), source.dtype.bytes
    in_bytes = indices_of(cx, views.strides(cx, source) if is_none(strides) else strides, "the strides")
    if len(in_bytes) != len(sizes):
        cx.reject(ValueError, "mismatch in length of strides and shape")
    if source.c_known is not None:
        check(cx, source.c_known, ValueError, "as_strided needs a C-contiguous argument in compiled code")
    whole = b.all_of([b.apply("equal", forms.mod(stride, width), 0) for stride in in_bytes])
    check(cx, whole, ValueError, "as_strided needs strides that are multiples of the item size in compiled code")
    in_items = tuple(forms.floordiv(stride, width) for stride in in_bytes)
    spans = [exact(cx, "multiply", size - 1, stride) for size, stride in zip(sizes, in_items)]
    lowest, highest = (sum((form(span, 0) for span in spans), source.offset) for form in (forms.minimum, forms.maximum))
    # Each span is bounded so that their sums can't wrap round.
    small = [b.apply("less", *pair) for span in spans for pair in ((-MAX_SIZE, span), (span, MAX_SIZE))]
    inside = b.all_of([*small, b.apply("less_equal", 0, lowest), b.apply("less", highest, b.length(source.ref))])
    is_empty = b.any_of([b.apply("equal", size, 0) for size in sizes])
    check(cx, b.apply("bitwise_or", inside, is_empty), ValueError, "as_strided reaches outside the array's memory")
    return dataclasses.replace(source, shape=sizes, strides=in_items, writeable=False, c_known=None)
