/* Shares device memory with the host's other libraries: arguments that are on the device, and results that stay. */
#include <stdlib.h>

#include "../device.h"
#include "../errors.h"
#include "gpu.h"

enum { KERNEL_ALIGNMENT = 16 }; /* what a kernel's widest access needs */

static bool attach(msc_session *session, const msc_argument *argument) {
    msc_block *block = argument->block;
    cu_address address = (uintptr_t)argument->array.data;
    bool is_aligned = address % KERNEL_ALIGNMENT == 0;
    msc_mirror *mirror = block->device = is_aligned ? malloc(sizeof *mirror) : msc_gpu_take(session, block->bytes);
    if (!mirror) return !is_aligned || msc_fail_for_memory(session, sizeof *mirror);
    if (is_aligned) *mirror = (msc_mirror){.address = address, .is_foreign = true};
    mirror->host_is_stale = true;
    mirror->device_is_stale = false;
    return !is_aligned && msc_gpu_copy(session, mirror->address, address, block->bytes);
}

/* The loader has had each producer order its work before the default stream's next. */
bool msc_gpu_receive_arguments(msc_session *session) {
    const msc_call *call = &session->call;
    bool failed = call->on_device && msc_gpu_failed(session, session->gpu->driver.synchronize(CU_STREAM_LEGACY));
    const msc_argument *arguments = call->arguments.items;
    for (int64_t index = 0; !failed && index < call->arguments.count; index++) {
        if (arguments[index].on_device) failed = attach(session, &arguments[index]);
    }
    return failed;
}

static bool detach(msc_session *session, const msc_argument *argument) {
    msc_block *block = argument->block;
    const msc_mirror *mirror = block->device;
    if (!mirror) return false;
    bool failed = false, is_kept = block->count - block->outputs > 1;
    if (argument->type->written) {
        failed = msc_rt_to_device(&session->context, block, MSC_READ) ||
                 (!mirror->is_foreign &&
                  msc_gpu_copy(session, (uintptr_t)argument->array.data, mirror->address, block->bytes));
    }
    if (is_kept) failed |= msc_rt_to_host(&session->context, block, MSC_READ);
    msc_device_drop(session, block);
    return failed;
}

bool msc_gpu_return_arguments(msc_session *session) {
    bool failed = false;
    const msc_argument *arguments = session->call.arguments.items;
    for (const msc_argument *each = arguments; each < arguments + session->call.arguments.count; each++) {
        failed |= each->on_device ? detach(session, each) : msc_rt_to_host(&session->context, each->block, MSC_READ);
    }
    return failed;
}

/* The bytes from an array's lowest element to its highest, and how far into them its first one lies. */
static int64_t extent_of(const msc_array *array, int64_t *first) {
    int64_t bytes = msc_itemsize(array->dtype);
    *first = 0;
    if (!msc_array_size(array)) return 0;
    for (int32_t axis = 0; axis < array->rank; axis++) {
        int64_t reach = (array->shape[axis] - 1) * array->strides[axis];
        bytes += llabs(reach);
        if (reach < 0) *first -= reach;
    }
    return bytes;
}

/* The block's own mirror, or a copy if something else still holds the block. */
static msc_mirror *lend(msc_session *session, msc_block *block, msc_array *array) {
    if (msc_rt_to_device(&session->context, block, MSC_READ)) return NULL;
    msc_mirror *mirror = block->device;
    cu_address address = mirror->address + ((char *)array->data - (char *)block->data);
    if (block->origin == MSC_POOLED && block->count == block->outputs) {
        __atomic_add_fetch(&mirror->users, 1, __ATOMIC_RELAXED);
        return array->data = (void *)address, mirror;
    }
    int64_t first, bytes = extent_of(array, &first);
    msc_mirror *copy = msc_gpu_take(session, bytes);
    if (!copy) return NULL;
    if (msc_gpu_copy(session, copy->address, address - first, bytes))
        return msc_gpu_give_back(session->gpu, copy), NULL;
    return array->data = (void *)(copy->address + first), copy;
}

msc_status msc_device_take_array(msc_session *session, msc_block *block, msc_array *array) {
    if (msc_gpu_enter(session)) return MSC_RAISED;
    array->owner = lend(session, block, array);
    bool failed = msc_gpu_wait(session) || !array->owner;
    msc_gpu_leave(session->gpu);
    if (failed && array->owner) msc_device_release_owner(array->owner);
    return failed ? MSC_RAISED : MSC_OK;
}

bool msc_device_bring_home(msc_session *session, msc_block *block, bool write) {
    if (!block->device) return false;
    if (msc_gpu_enter(session)) return true;
    bool failed = msc_rt_to_host(&session->context, block, write ? MSC_UPDATE : MSC_READ);
    failed |= msc_gpu_wait(session);
    msc_gpu_leave(session->gpu);
    return failed;
}

void msc_device_release_owner(void *owner) {
    msc_mirror *mirror = owner, **list = &mirror->gpu->returned;
    if (__atomic_sub_fetch(&mirror->users, 1, __ATOMIC_ACQ_REL)) return;
    mirror->next_free = __atomic_load_n(list, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(list, &mirror->next_free, mirror, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
}

/* A library that drops a result may have queued work on it, on any stream. */
bool msc_gpu_reclaim_results(msc_session *session) {
    msc_gpu *gpu = session->gpu;
    msc_mirror *returned = __atomic_exchange_n(&gpu->returned, NULL, __ATOMIC_ACQUIRE);
    bool failed = returned && msc_gpu_wait_for_all(session);
    for (msc_mirror *next; returned; returned = next) {
        next = returned->next_free;
        msc_gpu_give_back(gpu, returned);
    }
    return failed;
}
