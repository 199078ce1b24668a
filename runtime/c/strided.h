/* The geometry of strided arrays: copying them, comparing them and finding views in them. */
#ifndef MSC_STRIDED_H
#define MSC_STRIDED_H

#include "msc.h"

typedef enum msc_overlap { MSC_APART, MSC_OVERLAPS, MSC_NO_ROOM_TO_TELL } msc_overlap;

/* By NumPy's rule: axes of size 1 do not count, and an empty array is contiguous. */
bool msc_is_contiguous(const msc_array *);
void msc_set_contiguous_strides(msc_array *);

/* Between two arrays of one shape and dtype. */
void msc_copy(const msc_array *to, const msc_array *from);
/* Copy between an array and its elements packed in row-major order. */
void msc_gather(void *packed, const msc_array *);
void msc_scatter(const msc_array *, const void *packed);

/* Exact: interleaved arrays, such as two columns of one matrix, are apart. */
msc_overlap msc_overlap_between(const msc_array *, const msc_array *);
msc_overlap msc_overlap_within(const msc_array *);

/* `view` lies in `packed`, a gathered copy of `original`. Moves it onto `original` if strides can express that. */
bool msc_move_view(msc_array *view, const void *packed, const msc_array *original);

#endif
