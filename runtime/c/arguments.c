/* Checks a call's arguments, brings them into the layout that generated code expects, and runs the entry. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "errors.h"
#include "session.h"
#include "strided.h"

void *msc_call_grow(msc_session *session, msc_vector *vector, size_t size) {
    int64_t capacity = 2 * vector->capacity + 8;
    void *items = realloc(vector->items, size * (size_t)capacity);
    if (!items) {
        msc_fail_for_memory(session, (int64_t)size * capacity);
        return NULL;
    }
    vector->items = items;
    vector->capacity = capacity;
    return (char *)items + size * (size_t)vector->count++;
}

void msc_call_begin(msc_session *session, const msc_export *export) { session->call.export = export; }

msc_status msc_call_add_word(msc_session *session, uint64_t word) {
    uint64_t *slot = msc_call_push(session, &session->call.inputs, sizeof word);
    if (!slot) return MSC_OUT_OF_MEMORY;
    *slot = word;
    return MSC_OK;
}

static msc_argument *add_argument(msc_session *session, const msc_type *type, void *data, void *handle) {
    if (msc_call_add_word(session, 0)) return NULL;
    msc_argument *argument = msc_call_push(session, &session->call.arguments, sizeof *argument);
    if (!argument) return NULL;
    argument->type = type;
    argument->handle = handle;
    argument->word = session->call.inputs.count - 1;
    argument->block = NULL;
    argument->on_device = false;
    argument->array.data = data;
    return argument;
}

msc_status msc_call_add_text(msc_session *session, const msc_type *type, msc_text text, void *handle) {
    if (text.size < 0 || (text.size && !text.data)) {
        return msc_refuse(session, "ValueError", type, "has a negative size or no data");
    }
    msc_argument *argument = add_argument(session, type, (void *)text.data, handle);
    if (!argument) return MSC_OUT_OF_MEMORY;
    argument->array.dtype = MSC_U8;
    argument->array.rank = 1;
    argument->array.shape[0] = text.size;
    argument->array.strides[0] = 1;
    return MSC_OK;
}

#define HAS_SIZE "has size %" PRId64 " on axis %d"

static msc_status check_shape(msc_session *session, const msc_type *type, int32_t rank, const int64_t *shape) {
    if (rank != type->count)
        return msc_refuse(session, "ValueError", type, "must have rank %d, not %d", type->count, rank);
    int64_t bytes = msc_itemsize(type->dtype);
    for (int32_t axis = 0; axis < rank; axis++) {
        const msc_dim *dim = &type->dims[axis];
        int64_t size = shape[axis];
        if (size < dim->least || size > dim->most) {
            const char *how = dim->least == dim->most ? "" : size < dim->least ? "at least " : "at most ";
            return msc_refuse(session, "ValueError", type, HAS_SIZE ", which must be %s%" PRId64, size, axis, how,
                              size < dim->least ? dim->least : dim->most);
        }
        /* Generated code relies on this bound, even for an empty array. */
        if (size && (__builtin_mul_overflow(bytes, size, &bytes) || bytes > (int64_t)1 << 56)) {
            return msc_refuse(session, "ValueError", type, "is too big");
        }
    }
    return MSC_OK;
}

msc_status msc_call_add_array(msc_session *session, const msc_type *type, void *data, int32_t rank,
                              const int64_t *shape, const int64_t *strides, bool read_only, void *handle) {
    msc_status status = check_shape(session, type, rank, shape);
    if (status) return status;
    msc_argument *argument = add_argument(session, type, data, handle);
    if (!argument) return MSC_OUT_OF_MEMORY;
    argument->read_only = read_only;
    argument->array.dtype = type->dtype;
    argument->array.rank = rank;
    for (int32_t axis = 0; axis < rank; axis++) {
        argument->array.shape[axis] = shape[axis];
        argument->array.strides[axis] = strides[axis];
        if ((status = msc_call_add_word(session, (uint64_t)shape[axis]))) return status;
    }
    if (!data && msc_array_size(&argument->array)) return msc_refuse(session, "ValueError", type, "has no data");
    return msc_call_add_word(session, msc_is_contiguous(&argument->array));
}

typedef struct named_size {
    int64_t value;
    const msc_type *source;
} named_size;

static msc_status check_named_sizes(msc_session *session) {
    msc_call *call = &session->call;
    for (call->sizes.count = 0; call->sizes.count < call->export->variable_count;) {
        named_size *size = msc_call_push(session, &call->sizes, sizeof *size);
        if (!size) return MSC_OUT_OF_MEMORY;
        size->source = NULL;
    }
    const msc_argument *arguments = call->arguments.items;
    for (int64_t index = 0; index < call->arguments.count; index++) {
        const msc_type *type = arguments[index].type;
        for (int32_t axis = 0; axis < type->count; axis++) {
            if (type->dims[axis].variable < 0) continue;
            named_size *known = (named_size *)call->sizes.items + type->dims[axis].variable;
            int64_t size = arguments[index].array.shape[axis];
            if (!known->source) *known = (named_size){size, type};
            if (known->value != size) {
                return msc_refuse(session, "ValueError", type, HAS_SIZE ", but %s is %" PRId64 " in argument '%s'",
                                  size, axis, type->dims[axis].name, known->value, known->source->label);
            }
        }
    }
    return MSC_OK;
}

static msc_status check_written(msc_session *session, const msc_argument *argument) {
    const msc_type *type = argument->type;
    if (argument->read_only) return msc_refuse(session, "ValueError", type, "is written to, but is read-only");
    const msc_argument *others = session->call.arguments.items;
    for (const msc_argument *other = others; other < others + session->call.arguments.count; other++) {
        if (other < argument && other->type->written) continue; /* this pair has been compared */
        const msc_array *array = &argument->array;
        msc_overlap overlap = other == argument ? msc_overlap_within(array) : msc_overlap_between(array, &other->array);
        if (overlap == MSC_APART) continue;
        if (overlap == MSC_NO_ROOM_TO_TELL) return msc_fail_for_memory(session, -1);
        if (other == argument) return msc_refuse(session, "ValueError", type, "is written to, but overlaps itself");
        return msc_refuse(session, "ValueError", type, "is written to, but overlaps argument '%s'", other->type->label);
    }
    return MSC_OK;
}

static msc_status make_block(msc_session *session, msc_argument *argument, bool may_borrow) {
    const msc_array *array = &argument->array;
    int64_t item = msc_itemsize(array->dtype), bytes = item * msc_array_size(array);
    uintptr_t alignment = (uintptr_t)(msc_is_complex(array->dtype) ? item / 2 : item);
    if (argument->on_device && !msc_is_contiguous(array)) {
        return msc_refuse(session, "ValueError", argument->type, "is on the GPU, and so must be C-contiguous");
    }
    bool in_place = may_borrow && argument->type->kind == MSC_KIND_ARRAY && !argument->on_device && array->data &&
                    msc_is_contiguous(array) && ((uintptr_t)array->data & (alignment - 1)) == 0;
    msc_arena *arena = &session->arena;
    argument->block = in_place ? msc_arena_borrow(arena, array->data, bytes) : msc_arena_take(arena, bytes);
    if (!argument->block) return msc_fail_for_memory(session, bytes);
    if (!in_place && !argument->on_device) msc_gather(argument->block->data, array);
    ((uint64_t *)session->call.inputs.items)[argument->word] = (uintptr_t)argument->block;
    return MSC_OK;
}

msc_status msc_call_keep_arguments(msc_session *session) {
    msc_argument *arguments = session->call.arguments.items;
    msc_status status = check_named_sizes(session);
    for (int64_t index = 0; !status && index < session->call.arguments.count; index++) {
        status = make_block(session, &arguments[index], false);
    }
    return status;
}

msc_status msc_call_run(msc_session *session) {
    msc_call *call = &session->call;
    if (session->broken) {
        msc_rt_fail(&session->context, "MemoryError", "", "an earlier call had no room to keep its state", NULL);
        return MSC_OUT_OF_MEMORY;
    }
    msc_argument *arguments = call->arguments.items;
    msc_status status = check_named_sizes(session);
    call->on_device = false;
    for (int64_t index = 0; !status && index < call->arguments.count; index++) {
        call->on_device |= arguments[index].on_device;
        if (arguments[index].type->written) status = check_written(session, &arguments[index]);
        if (!status) status = make_block(session, &arguments[index], true);
    }
    if (status) return status;

    session->context.input = call->inputs.items;
    session->context.depth_left = session->recursion_limit;
    status = msc_ranks_run(session, session->level->entries[call->export->entry]) ? MSC_RAISED : MSC_OK;

    for (int64_t index = 0; index < call->arguments.count; index++) {
        const msc_argument *argument = &arguments[index];
        if (argument->type->written && !argument->on_device && argument->block->origin != MSC_BORROWED) {
            msc_scatter(&argument->array, argument->block->data);
        }
    }
    return status;
}
