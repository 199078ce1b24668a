/* Copies and compares strided arrays. */
#include "strided.h"

#include <stdlib.h>
#include <string.h>

enum { TILE = 32 };

bool msc_is_contiguous(const msc_array *array) {
    int64_t expected = msc_itemsize(array->dtype);
    bool contiguous = true;
    for (int32_t axis = array->rank - 1; axis >= 0; axis--) {
        if (array->shape[axis] == 0) return true;
        if (array->shape[axis] != 1 && array->strides[axis] != expected) contiguous = false;
        expected = (int64_t)((uint64_t)expected * (uint64_t)array->shape[axis]);
    }
    return contiguous;
}

void msc_set_contiguous_strides(msc_array *array) {
    uint64_t stride = (uint64_t)msc_itemsize(array->dtype);
    for (int32_t axis = array->rank - 1; axis >= 0; axis--) {
        array->strides[axis] = (int64_t)stride;
        stride *= (uint64_t)array->shape[axis];
    }
}

static void copy_row(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count, int64_t item) {
    if (to_step == item && from_step == item) {
        memcpy(to, from, (size_t)(count * item));
        return;
    }
#define COPY_ITEMS(size) \
    case size: \
        for (int64_t at = 0; at < count; at++) memcpy(to + at * to_step, from + at * from_step, size); \
        break
    switch (item) {
        COPY_ITEMS(1);
        COPY_ITEMS(2);
        COPY_ITEMS(4);
        COPY_ITEMS(8);
        COPY_ITEMS(16);
    }
#undef COPY_ITEMS
}

/* Copies the axes of `to` and `from`, which have one shape, from `axis` on. */
static void copy_axes(const msc_array *to, char *target, const msc_array *from, const char *source, int32_t axis) {
    int64_t item = msc_itemsize(to->dtype);
    const int64_t *shape = to->shape + axis, *out = to->strides + axis, *in = from->strides + axis;
    int32_t left = to->rank - axis;
    if (left == 0) {
        memcpy(target, source, (size_t)item);
    } else if (left == 1) {
        copy_row(target, out[0], source, in[0], shape[0], item);
    } else if (left == 2 && (llabs(in[0]) < llabs(in[1]) || llabs(out[0]) < llabs(out[1]))) {
        /* A transpose goes in narrow bands, so that each cache line is used whole before it is evicted. */
        for (int64_t column = 0; column < shape[1]; column += TILE) {
            int64_t width = shape[1] - column < TILE ? shape[1] - column : TILE;
            for (int64_t row = 0; row < shape[0]; row++) {
                copy_row(target + row * out[0] + column * out[1], out[1], source + row * in[0] + column * in[1], in[1],
                         width, item);
            }
        }
    } else {
        for (int64_t at = 0; at < shape[0]; at++)
            copy_axes(to, target + at * out[0], from, source + at * in[0], axis + 1);
    }
}

void msc_copy(const msc_array *to, const msc_array *from) {
    if (msc_array_size(to)) copy_axes(to, to->data, from, from->data, 0);
}

void msc_gather(void *packed, const msc_array *array) {
    msc_array flat = msc_array_of(packed, array->dtype, array->rank, array->shape);
    msc_copy(&flat, array);
}

void msc_scatter(const msc_array *array, const void *packed) {
    msc_array flat = msc_array_of((void *)packed, array->dtype, array->rank, array->shape);
    msc_copy(array, &flat);
}

typedef struct byte_span {
    intptr_t low, high;
} byte_span;

static byte_span span_of(const msc_array *array) {
    byte_span span = {(intptr_t)array->data, (intptr_t)array->data + msc_itemsize(array->dtype)};
    for (int32_t axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] == 0) return (byte_span){0, 0};
        int64_t reach = (array->shape[axis] - 1) * array->strides[axis];
        *(reach < 0 ? &span.low : &span.high) += reach;
    }
    return span;
}

/* One bit for each `1 << shift` bytes of a span. */
typedef struct byte_map {
    uint8_t *bits;
    byte_span span;
    int shift;
} byte_map;

static uint64_t alignment_bits(const msc_array *array) {
    uint64_t bits = (uintptr_t)array->data | (uint64_t)msc_itemsize(array->dtype);
    for (int32_t axis = 0; axis < array->rank; axis++) bits |= (uint64_t)array->strides[axis];
    return bits;
}

/* Whether any element from `axis` on was marked before. Marks them all if `mark`. */
static bool visit(const byte_map *map, const msc_array *array, intptr_t address, int32_t axis, bool mark) {
    bool met = false;
    if (axis < array->rank) {
        for (int64_t at = 0; at < array->shape[axis]; at++) {
            met |= visit(map, array, address + at * array->strides[axis], axis + 1, mark);
        }
        return met;
    }
    for (intptr_t byte = address; byte < address + msc_itemsize(array->dtype); byte += 1 << map->shift) {
        if (byte < map->span.low || byte >= map->span.high) continue;
        intptr_t bit = (byte - map->span.low) >> map->shift;
        met |= map->bits[bit >> 3] >> (bit & 7) & 1;
        map->bits[bit >> 3] |= (uint8_t)(mark << (bit & 7));
    }
    return met;
}

/* Looks for a byte of `span` that is in both arrays or, if `second` is NULL, twice in `first`. */
static msc_overlap search_span(byte_span span, const msc_array *first, const msc_array *second) {
    int shift = __builtin_ctzll(alignment_bits(first) | (second ? alignment_bits(second) : 0));
    byte_map map = {calloc((size_t)((span.high - span.low) >> shift) / 8 + 1, 1), span, shift};
    if (!map.bits) return MSC_NO_ROOM_TO_TELL;
    bool met = visit(&map, first, (intptr_t)first->data, 0, true);
    if (second) met = visit(&map, second, (intptr_t)second->data, 0, false);
    free(map.bits);
    return met ? MSC_OVERLAPS : MSC_APART;
}

msc_overlap msc_overlap_between(const msc_array *first, const msc_array *second) {
    byte_span a = span_of(first), b = span_of(second);
    byte_span both = {a.low > b.low ? a.low : b.low, a.high < b.high ? a.high : b.high};
    if (both.low >= both.high) return MSC_APART;
    if (msc_is_contiguous(first) && msc_is_contiguous(second)) return MSC_OVERLAPS;
    return search_span(both, first, second);
}

/* Whether a step along `axis` clears everything that the axes with steps no longer than it can reach. */
static bool clears_smaller_axes(const msc_array *array, int32_t axis) {
    int64_t step = llabs(array->strides[axis]), reach = msc_itemsize(array->dtype);
    for (int32_t other = 0; other < array->rank; other++) {
        int64_t other_step = llabs(array->strides[other]);
        if (other != axis && other_step <= step) reach += (array->shape[other] - 1) * other_step;
    }
    return step >= reach;
}

msc_overlap msc_overlap_within(const msc_array *array) {
    if (msc_is_contiguous(array)) return MSC_APART;
    for (int32_t axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] > 1 && !clears_smaller_axes(array, axis))
            return search_span(span_of(array), array, NULL);
    }
    return MSC_APART;
}

/* The index along `axis` of the element at a row-major `position`. */
static int64_t index_along(const msc_array *array, int64_t position, int32_t axis) {
    for (int32_t inner = array->rank - 1; inner > axis; inner--) position /= array->shape[inner];
    return position % array->shape[axis];
}

bool msc_move_view(msc_array *view, const void *packed, const msc_array *original) {
    if (view->dtype != original->dtype || !msc_array_size(view)) return false;
    int64_t item = msc_itemsize(view->dtype), first = ((char *)view->data - (const char *)packed) / item;

    /* One step along each axis of the view moves the original's index by a fixed amount, as long as no combination of
       steps carries over from one of the original's axes into the next. */
    int64_t strides[MSC_MAX_RANK] = {0};
    for (int32_t axis = 0; axis < original->rank; axis++) {
        int64_t start = index_along(original, first, axis), lowest = start, highest = start;
        for (int32_t along = 0; along < view->rank; along++) {
            if (view->shape[along] == 1) continue;
            int64_t move = index_along(original, first + view->strides[along] / item, axis) - start;
            *(move < 0 ? &lowest : &highest) += move * (view->shape[along] - 1);
            strides[along] += move * original->strides[axis];
        }
        if (lowest < 0 || highest >= original->shape[axis]) return false;
    }
    view->data = msc_array_at(original, first);
    memcpy(view->strides, strides, sizeof strides);
    return true;
}
