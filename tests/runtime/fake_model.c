/* Plays the part of generated code, so that the runtime can be tested without the compiler. */
#include <stdatomic.h>
#include <string.h>

#include "abi.h"

#define ENTRY(name) int32_t msc_fn_##name(msc_context *context)

enum { TABLE, COUNTS, SMALL };   /* the globals */
enum { KEPT, KEPT_SIZE, CALLS }; /* the state's slots */

static int64_t integer(msc_context *context) { return (int64_t)*context->input++; }
static msc_block *block(msc_context *context) { return (msc_block *)*context->input++; }

static double real(msc_context *context) {
    double value;
    memcpy(&value, context->input++, 8);
    return value;
}

static void release(msc_context *context, msc_block *owned) {
    if (--owned->count == 0) msc_rt_free(context, owned);
}

static void pass_on(msc_context *context, int64_t words) {
    while (words--) msc_rt_output(context, *context->input++);
}

static void output_real(msc_context *context, double value) {
    uint64_t word;
    memcpy(&word, &value, 8);
    msc_rt_output(context, word);
}

static void output_vector(msc_context *context, msc_block *data, int64_t offset, int64_t size, int64_t stride) {
    msc_rt_output_block(context, data);
    msc_rt_output(context, (uint64_t)offset);
    msc_rt_output(context, (uint64_t)size);
    msc_rt_output(context, (uint64_t)stride);
}

static int32_t output_owned(msc_context *context, msc_block *owned) {
    if (!owned) return 1;
    msc_rt_output_block(context, owned);
    release(context, owned);
    return 0;
}

typedef struct vector {
    msc_block *block;
    double *data;
    int64_t size;
} vector;

static vector input_vector(msc_context *context) {
    msc_block *data = block(context);
    int64_t size = integer(context);
    integer(context);
    return (vector){data, data->data, size};
}

ENTRY(nothing) { return (void)context, 0; }
ENTRY(one_word) { return pass_on(context, 1), 0; }
ENTRY(two_words) { return pass_on(context, 2), 0; }
ENTRY(scalars) { return pass_on(context, 15), 0; }
ENTRY(text) { return msc_rt_output_block(context, block(context)); }

ENTRY(scale) {
    vector x = input_vector(context);
    double factor = real(context);
    msc_block *result = msc_rt_alloc(context, 8 * x.size, 0);
    if (!result) return 1;
    for (int64_t at = 0; at < x.size; at++) ((double *)result->data)[at] = x.data[at] * factor;
    output_vector(context, result, 0, x.size, 1);
    release(context, result);
    return 0;
}

/* target += source, then raises if asked to. */
ENTRY(add_into) {
    vector target = input_vector(context), source = input_vector(context);
    for (int64_t at = 0; at < target.size; at++) target.data[at] += source.data[at];
    if (!(integer(context) & 1)) return 0;
    msc_rt_fail(context, "IndexError", "model.py:7", "index {} is out of bounds for size {}",
                (int64_t[]){-9, target.size});
    return 1;
}

/* Any view of a matrix's row-major elements, given by its offset, shape and strides. */
ENTRY(view) {
    msc_rt_output_block(context, block(context));
    context->input += 3;
    return pass_on(context, 5), 0;
}

ENTRY(was_contiguous) { return context->input += 3, pass_on(context, 1), 0; }

ENTRY(both_ways) {
    int64_t size = integer(context);
    msc_block *result = msc_rt_alloc(context, 8 * size, 0);
    if (!result) return 1;
    for (int64_t at = 0; at < size; at++) ((double *)result->data)[at] = (double)at;
    output_vector(context, result, 0, size, 1);
    output_vector(context, result, size - 1, size, -1);
    release(context, result);
    return 0;
}

ENTRY(tables) {
    output_vector(context, context->globals[TABLE], 0, context->globals[TABLE]->bytes / 8, 1);
    output_vector(context, context->globals[SMALL], 0, context->globals[SMALL]->bytes / 2, 1);
    return msc_rt_output(context, (uintptr_t)context->globals[TABLE]->data % 64);
}

ENTRY(start) { return ((int64_t *)context->state->data)[CALLS] = 100, 0; }

ENTRY(count) {
    msc_rt_output(context, (uint64_t)++((int64_t *)context->state->data)[CALLS]);
    return msc_rt_output(context, (uint64_t)++((int64_t *)context->globals[COUNTS]->data)[0]);
}

/* Keeps its argument in the state, and returns the one before. */
ENTRY(exchange) {
    vector x = input_vector(context);
    msc_block **kept = (msc_block **)context->state->data + KEPT;
    int64_t *size = (int64_t *)context->state->data + KEPT_SIZE;
    output_vector(context, *kept, 0, *size, 1);
    release(context, *kept);
    (*kept = x.block)->count++;
    *size = x.size;
    return 0;
}

ENTRY(throw) {
    msc_block *exception = msc_rt_alloc(context, 32, 4);
    if (!exception) return 1;
    for (int slot = 0; slot < 3; slot++) (((msc_block **)exception->data)[slot] = block(context))->count++;
    msc_rt_raise(context, exception);
    release(context, exception);
    return 1;
}

ENTRY(caught) {
    msc_rt_fail(context, "ValueError", "model.py:1", "{} and {}", (int64_t[]){integer(context), INT64_MIN});
    msc_block *exception = msc_rt_catch(context);
    msc_rt_output_block(context, ((msc_block **)exception->data)[1]);
    release(context, exception);
    return 0;
}

ENTRY(say) { return msc_rt_print(context, block(context)); }
ENTRY(depth) { return msc_rt_output(context, (uint64_t)context->depth_left); }

ENTRY(format) {
    double number = real(context);
    int64_t code = integer(context);
    return output_owned(context, msc_rt_format_float(context, number, code, integer(context)));
}

ENTRY(format32) {
    float number;
    memcpy(&number, context->input, 4);
    return output_owned(context, msc_rt_format_float32(context, number));
}

/* Makes a linked list of blocks and drops it. Returns the misalignment of their data. */
ENTRY(chain) {
    int64_t length = integer(context), bytes = integer(context), growth = integer(context);
    uint64_t misaligned = 0;
    msc_block *head = context->null;
    for (int64_t at = 0; at < length; at++, bytes += growth) {
        msc_block *node = msc_rt_alloc(context, bytes, 1);
        if (!node) return release(context, head), 1;
        ((char *)node->data)[bytes - 1] = 0;
        if (bytes >= 256) misaligned |= (uintptr_t)node->data % 64;
        if (growth) {
            release(context, head);
        } else {
            *(msc_block **)node->data = head;
        }
        head = node;
    }
    release(context, head);
    return msc_rt_output(context, misaligned);
}

typedef struct tally {
    int64_t *visits, grain, count;
    atomic_int faults;
} tally;

static void visit(void *env, int64_t begin, int64_t end, void *scratch) {
    tally *shared = env;
    volatile int64_t *mine = scratch;
    mine[0] = mine[99] = begin;
    for (int64_t at = begin; at < end; at++) shared->visits[at]++;
    int64_t expected_end = begin + shared->grain < shared->count ? begin + shared->grain : shared->count;
    if (begin % shared->grain || end != expected_end || (uintptr_t)scratch % 64 || mine[0] != begin ||
        mine[99] != begin) {
        shared->faults++;
    }
}

/* Runs parallel loops, and returns how often a piece or an index was not as promised. */
ENTRY(cover) {
    int64_t count = integer(context), grain = integer(context), rounds = integer(context);
    msc_block *visits = msc_rt_alloc(context, 8 * count, 0);
    if (!visits) return 1;
    tally shared = {memset(visits->data, 0, (size_t)visits->bytes), grain, count, 0};
    for (int64_t round = 0; round < rounds; round++) {
        if (msc_rt_parallel(context, visit, &shared, count, grain, 800)) return release(context, visits), 1;
    }
    for (int64_t at = 0; at < count; at++) shared.faults += shared.visits[at] != rounds;
    release(context, visits);
    return msc_rt_output(context, (uint64_t)shared.faults);
}

static void meet(void *env, int64_t begin, int64_t end, void *scratch) {
    atomic_long *missing = env;
    (void)begin, (void)end, (void)scratch;
    for (--*missing; *missing;) continue;
}

/* Ends only if that many threads run at once. */
ENTRY(gather) {
    atomic_long missing = integer(context);
    return msc_rt_parallel(context, meet, &missing, missing, 1, 0);
}

/* Sets flags[0], then ends only once another thread has set flags[1]. */
ENTRY(wait_for_flag) {
    volatile double *flags = input_vector(context).data;
    for (flags[0] = 1; !flags[1];) continue;
    return 0;
}

/* list[(str, float | None)] to dict[str, float | None], which have the same words. */
ENTRY(pairs) {
    int64_t count = integer(context);
    msc_rt_output(context, (uint64_t)count);
    while (count--) {
        msc_rt_output_block(context, block(context));
        pass_on(context, *context->input == 0 ? 2 : 1);
    }
    return 0;
}

ENTRY(words) { return pass_on(context, 1 + (int64_t)*context->input), 0; }

/* Appends to a list of ints, then raises if the item is negative; returns the old length. */
ENTRY(append) {
    int64_t count = integer(context);
    msc_rt_output(context, (uint64_t)count + 1);
    pass_on(context, count + 1);
    if ((int64_t)context->input[-1] >= 0) return msc_rt_output(context, (uint64_t)count);
    msc_rt_fail(context, "ValueError", "model.py:3", "negative", 0);
    return 1;
}

ENTRY(move) {
    output_real(context, real(context) + 1);
    return pass_on(context, 1), 0;
}

/* The sum of an optional vector and a list of them. */
ENTRY(total) {
    double sum = 0;
    for (int part = 0; part < 2; part++) {
        int64_t count = part ? integer(context) : !integer(context);
        while (count--) {
            vector x = input_vector(context);
            for (int64_t at = 0; at < x.size; at++) sum += x.data[at];
        }
    }
    return output_real(context, sum), 0;
}

/* Rounds each element to f16 and back, by way of f32 if asked to. */
ENTRY(through_half) {
    vector x = input_vector(context);
    int64_t single = integer(context) & 1;
    for (int64_t at = 0; at < x.size; at++) {
        volatile float narrow = (float)x.data[at];
        volatile _Float16 half = single ? (_Float16)narrow : (_Float16)x.data[at];
        x.data[at] = single ? (narrow = half) : (double)half;
    }
    return 0;
}

ENTRY(refuse) { return msc_rt_fail(context, "ValueError", "model.py:2", "cannot start", 0), 1; }
