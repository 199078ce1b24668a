/* Collects a call's outputs, hands its arrays over to the host, and clears up after it. */
#include <stdlib.h>

#include "device.h"
#include "errors.h"
#include "session.h"
#include "strided.h"

enum { VECTOR_KEPT_BETWEEN_CALLS = 1 << 16 };

bool msc_call_output(msc_session *session, msc_call *call, uint64_t word) {
    uint64_t *slot = msc_call_push(session, &call->outputs, sizeof word);
    if (slot) *slot = word;
    return !slot;
}

bool msc_call_output_block(msc_session *session, msc_call *call, msc_block *block) {
    msc_block **slot = msc_call_push(session, &call->output_blocks, sizeof block);
    if (!slot) return true;
    *slot = block;
    block->count++;
    block->outputs++;
    return msc_call_output(session, call, (uintptr_t)block);
}

int32_t msc_rt_output(msc_context *context, uint64_t word) {
    return msc_call_output(msc_session_of(context), &msc_session_of(context)->call, word);
}

int32_t msc_rt_output_block(msc_context *context, msc_block *block) {
    return msc_call_output_block(msc_session_of(context), &msc_session_of(context)->call, block);
}

static const msc_argument *argument_holding(const msc_call *call, const msc_block *block) {
    const msc_argument *arguments = call->arguments.items;
    for (int64_t index = 0; index < call->arguments.count; index++) {
        if (arguments[index].block == block && arguments[index].type->kind == MSC_KIND_ARRAY) return &arguments[index];
    }
    return NULL;
}

void msc_call_view_array(const msc_type *type, const uint64_t *words, msc_array *array) {
    const msc_block *block = (msc_block *)(uintptr_t)words[0];
    int64_t item = msc_itemsize(type->dtype);
    array->data = (char *)block->data + (int64_t)words[1] * item;
    array->owner = NULL;
    array->dtype = type->dtype;
    array->rank = type->count;
    for (int32_t axis = 0; axis < array->rank; axis++) {
        array->shape[axis] = (int64_t)words[2 + axis];
        array->strides[axis] = (int64_t)words[2 + array->rank + axis] * item;
    }
    if (msc_is_contiguous(array)) msc_set_contiguous_strides(array); /* an axis of size 1 may come with any stride */
}

/* The one place where results change hands. */
msc_status msc_call_take_array(msc_session *session, const msc_type *type, const uint64_t *words, msc_array *array,
                               const msc_argument **viewed) {
    msc_block *block = (msc_block *)(uintptr_t)words[0];
    int64_t item = msc_itemsize(type->dtype);
    msc_call_view_array(type, words, array);
    if (viewed) *viewed = NULL;

    if (!session->call.on_device && block->origin == MSC_POOLED && block->count == block->outputs) {
        if (block->device) msc_device_drop(session, block);
        msc_arena_hand_over(&session->arena, block);
    }
    if (block->origin == MSC_HANDED_OVER) {
        __atomic_add_fetch(&block->count, 1, __ATOMIC_RELAXED);
        array->owner = block;
        return MSC_OK;
    }

    const msc_argument *argument = viewed ? argument_holding(&session->call, block) : NULL;
    if (argument && argument->on_device) array->data = (char *)argument->array.data + (int64_t)words[1] * item;
    if (argument &&
        (argument->on_device || block->origin == MSC_BORROWED || msc_move_view(array, block->data, &argument->array))) {
        *viewed = argument;
        return MSC_OK;
    }
    if (session->call.on_device) return msc_device_take_array(session, block, array);

    /* Something else still holds the block: a global, the state or the caller. */
    int64_t bytes = item * msc_array_size(array);
    msc_block *copy = msc_arena_take(&session->arena, bytes);
    if (!copy) return msc_fail_for_memory(session, bytes);
    msc_gather(copy->data, array);
    msc_set_contiguous_strides(array);
    msc_arena_hand_over(&session->arena, copy);
    array->data = copy->data;
    array->owner = copy;
    return MSC_OK;
}

static void empty_vector(msc_vector *vector) {
    vector->count = 0;
    if (vector->capacity > VECTOR_KEPT_BETWEEN_CALLS) {
        free(vector->items);
        *vector = (msc_vector){0};
    }
}

void msc_call_drop_outputs(msc_session *session, msc_call *call) {
    msc_block **outputs = call->output_blocks.items;
    for (int64_t index = 0; index < call->output_blocks.count; index++) {
        outputs[index]->outputs = 0;
        if (outputs[index]->origin == MSC_HANDED_OVER) {
            msc_release_owner(outputs[index]);
        } else {
            msc_release(&session->context, outputs[index]);
        }
    }
    empty_vector(&call->outputs);
    empty_vector(&call->output_blocks);
}

void msc_call_drop_arguments(msc_session *session, msc_call *call, void (*release_handle)(void *)) {
    const msc_argument *arguments = call->arguments.items;
    for (int64_t index = 0; index < call->arguments.count; index++) {
        msc_block *block = arguments[index].block;
        if (!block) continue;
        /* The model has kept the caller's array, which may be gone by the next call. */
        if (block->count > 1 && block->origin == MSC_BORROWED && !msc_arena_adopt(&session->arena, block)) {
            session->broken = true;
        }
        msc_release(&session->context, block);
    }
    for (int64_t index = 0; release_handle && index < call->arguments.count; index++) {
        release_handle(arguments[index].handle);
    }
    empty_vector(&call->inputs);
    empty_vector(&call->arguments);
}

void msc_call_end(msc_session *session, void (*release_handle)(void *)) {
    if (session->pending) msc_release(&session->context, msc_rt_catch(&session->context));
    if (session->exchange.export) msc_end_callback(session);
    msc_call_drop_outputs(session, &session->call);
    msc_call_drop_arguments(session, &session->call, release_handle);
    MSC_EACH_OTHER_RANK(session, other) msc_call_end(other, NULL);
    session->closures.passed = NULL;
    msc_closures_sweep(session);
    msc_arena_settle(&session->arena);
}

void msc_call_close(msc_call *call) {
    free(call->inputs.items);
    free(call->outputs.items);
    free(call->arguments.items);
    free(call->output_blocks.items);
    free(call->sizes.items);
}
