/* Pools device memory, and keeps each block's mirror in it in step with the block. */
#include <stdlib.h>

#include "../errors.h"
#include "gpu.h"

/* Classes step by a quarter of a power of two, from 1 KB. */
static int64_t mirror_capacity(int size_class) { return (int64_t)(4 + (size_class & 3)) << (8 + (size_class >> 2)); }

static int mirror_class(int64_t bytes) {
    if (bytes <= 1024) return 0;
    int power = 63 - __builtin_clzll((uint64_t)bytes - 1);
    return 4 * (power - 10) + (int)(((bytes - 1) >> (power - 2)) & 3) + 1;
}

static void release_free_mirrors(msc_gpu *gpu) {
    msc_gpu_forget_graphs(gpu); /* they may name this memory */
    for (int size_class = 0; size_class < MSC_MIRROR_CLASSES; size_class++) {
        for (msc_mirror *each = gpu->free_mirrors[size_class]; each; each = each->next_free) {
            gpu->driver.release(each->address);
            gpu->counts.device_bytes -= mirror_capacity(size_class);
            each->address = 0;
        }
        gpu->free_mirrors[size_class] = NULL;
    }
    for (msc_mirror **link = &gpu->mirrors; *link;) {
        msc_mirror *each = *link;
        if (each->address) {
            link = &each->next;
        } else {
            *link = each->next;
            free(each);
        }
    }
}

static msc_mirror *find_mirror(msc_session *session, int64_t bytes) {
    msc_gpu *gpu = session->gpu;
    int size_class = mirror_class(bytes);
    msc_mirror *mirror = gpu->free_mirrors[size_class];
    if (mirror) {
        gpu->free_mirrors[size_class] = mirror->next_free;
        return mirror;
    }
    cu_address address;
    cu_result result = gpu->driver.allocate(&address, mirror_capacity(size_class));
    if (result == CU_OUT_OF_MEMORY) {
        if (msc_gpu_wait(session)) return NULL;
        release_free_mirrors(gpu);
        result = gpu->driver.allocate(&address, mirror_capacity(size_class));
    }
    if (result == CU_OUT_OF_MEMORY) {
        msc_rt_fail(&session->context, "MemoryError", "", "the GPU has no room for {} more bytes", &bytes);
        return NULL;
    }
    if (msc_gpu_failed(session, result)) return NULL;
    if (!(mirror = malloc(sizeof *mirror))) {
        gpu->driver.release(address);
        return msc_fail_for_memory(session, sizeof *mirror), NULL;
    }
    *mirror = (msc_mirror){address, gpu->mirrors_made++, size_class, .gpu = gpu, .next = gpu->mirrors};
    gpu->counts.device_bytes += mirror_capacity(size_class);
    return gpu->mirrors = mirror;
}

msc_mirror *msc_gpu_take(msc_session *session, int64_t bytes) {
    msc_mirror *mirror = find_mirror(session, bytes);
    if (!mirror) return NULL;
    if (msc_gpu_renew(session, mirror->address, bytes)) return msc_gpu_give_back(session->gpu, mirror), NULL;
    mirror->users = 1;
    return mirror;
}

/* The oldest comes first, whatever the order of release, so that equal calls get equal addresses. */
void msc_gpu_give_back(msc_gpu *gpu, msc_mirror *mirror) {
    msc_mirror **link = &gpu->free_mirrors[mirror->size_class];
    while (*link && (*link)->serial < mirror->serial) link = &(*link)->next_free;
    mirror->next_free = *link;
    *link = mirror;
}

void msc_gpu_close_pool(msc_gpu *gpu) {
    for (msc_mirror *each = gpu->mirrors, *next; each; each = next) {
        next = each->next;
        gpu->driver.release(each->address);
        free(each);
    }
}

void msc_device_drop(msc_session *session, msc_block *block) {
    msc_mirror *mirror = block->device;
    block->device = NULL;
    if (mirror->is_foreign) {
        free(mirror);
    } else if (__atomic_sub_fetch(&mirror->users, 1, __ATOMIC_ACQ_REL) == 0) {
        msc_gpu_give_back(session->gpu, mirror);
    }
}

uint64_t msc_rt_device_address(const msc_block *block) { return ((const msc_mirror *)block->device)->address; }

int32_t msc_rt_to_device(msc_context *context, msc_block *block, int64_t mode) {
    msc_session *session = msc_session_of(context);
    msc_mirror *mirror = block->device;
    if (!mirror) {
        if (!(block->device = mirror = msc_gpu_take(session, block->bytes))) return 1;
        mirror->host_is_stale = false;
        mirror->device_is_stale = true;
    }
    if (mirror->device_is_stale && mode != MSC_FILL) {
        if (msc_gpu_upload(session, mirror->address, block->data, block->bytes)) return 1;
    }
    mirror->device_is_stale = false;
    mirror->host_is_stale |= mode != MSC_READ;
    return 0;
}

int32_t msc_rt_to_host(msc_context *context, msc_block *block, int64_t mode) {
    msc_mirror *mirror = block->device;
    if (!mirror || (mode == MSC_RESULT && msc_session_of(context)->call.on_device)) return 0;
    if (mirror->host_is_stale &&
        msc_gpu_download(msc_session_of(context), block->data, mirror->address, block->bytes)) {
        return 1;
    }
    mirror->host_is_stale = false;
    mirror->device_is_stale |= mode == MSC_UPDATE || mode == MSC_FILL;
    return 0;
}

enum { FETCHED_WHOLE = 16 << 10 }; /* waiting costs more than copying this much */

int32_t msc_rt_fetch(msc_context *context, msc_block *block, int64_t position, int64_t bytes) {
    msc_mirror *mirror = block->device;
    if (!mirror || !mirror->host_is_stale) return 0;
    if (block->bytes <= FETCHED_WHOLE) return msc_rt_to_host(context, block, MSC_READ);
    int64_t offset = position * bytes;
    return msc_gpu_download(msc_session_of(context), (char *)block->data + offset, mirror->address + offset, bytes);
}

int32_t msc_rt_send(msc_context *context, msc_block *block, int64_t position, int64_t bytes) {
    msc_mirror *mirror = block->device;
    if (!mirror || mirror->device_is_stale) return 0;
    int64_t offset = position * bytes;
    return msc_gpu_store(msc_session_of(context), mirror->address + offset, (char *)block->data + offset, bytes);
}
