/* Holds launches and copies back until the host needs a result, and replays a run that recurs as one CUDA graph.

   The pool hands out the same addresses for the same requests, so equal calls queue equal bytes. */
#include <stdio.h>
#include <stdlib.h>

#include "../errors.h"
#include "gpu.h"

enum { LONGEST_RUN = 256, SHORTEST_GRAPH = 3, LARGEST_STAGED = 1 << 20, DEFAULT_SHARED_BYTES = 48 << 10 };
typedef enum command_kind { LAUNCH, UPLOAD, DOWNLOAD, COPY, SET_WORD, RENEW } command_kind;

/* Followed by its slots. It has no padding, so commands can be compared as bytes. */
typedef struct command {
    int64_t kind, slot_count;
    union {
        struct {
            cu_function function;
            int64_t blocks, threads_x, threads_y, shared_bytes;
        };
        struct {
            cu_address device;
            union {
                void *host;
                cu_address source;
                uint32_t word;
            };
            int64_t bytes;
        };
    };
} command;

static int64_t command_bytes(int64_t slot_count) { return sizeof(command) + slot_count * sizeof(msc_slot); }

static cu_result issue(msc_gpu *gpu, command *each) {
    if (each->kind == UPLOAD) return gpu->driver.upload(each->device, each->host, each->bytes, gpu->stream);
    if (each->kind == DOWNLOAD) return gpu->driver.download(each->host, each->device, each->bytes, gpu->stream);
    if (each->kind == COPY) return gpu->driver.copy(each->device, each->source, each->bytes, gpu->stream);
    if (each->kind == SET_WORD) return gpu->driver.set_words(each->device, each->word, 1, gpu->stream);
#ifdef MSC_EMULATED
    if (each->kind == RENEW) return msc_emulated_renew(each->device, each->bytes, gpu->stream);
#endif
    void *arguments[each->slot_count];
    for (int64_t slot = 0; slot < each->slot_count; slot++) arguments[slot] = (msc_slot *)(each + 1) + slot;
    return gpu->driver.launch(each->function, each->blocks, 1, 1, each->threads_x, each->threads_y, 1,
                              each->shared_bytes, gpu->stream, arguments, NULL);
}

static cu_result issue_all(msc_gpu *gpu) {
    cu_result result = 0;
    for (char *at = gpu->queue; !result && at < gpu->queue + gpu->queued_bytes;) {
        result = issue(gpu, (command *)at);
        at += command_bytes(((command *)at)->slot_count);
    }
    return result;
}

/* Waiting for the whole GPU is an error while any of its streams is being captured. */
static pthread_mutex_t capture_lock = PTHREAD_MUTEX_INITIALIZER;

/* Leaves `executable` NULL if another library's thread has spoiled the capture in that way. */
static cu_result capture(msc_gpu *gpu, cu_graph_exec *executable) {
    cu_graph graph = NULL;
    pthread_mutex_lock(&capture_lock);
    cu_result result = gpu->driver.begin_capture(gpu->stream, CU_CAPTURE_THREAD_LOCAL);
    if (!result) {
        result = issue_all(gpu);
        cu_result ended = gpu->driver.end_capture(gpu->stream, &graph);
        if (!result) result = ended;
    }
    pthread_mutex_unlock(&capture_lock);
    if (!result) result = gpu->driver.instantiate(executable, graph, 0);
    if (graph) gpu->driver.destroy_graph(graph);
    return result == CU_CAPTURE_INVALIDATED ? 0 : result;
}

static void forget(msc_gpu *gpu, msc_replay *replay) {
    if (replay->graph) gpu->driver.destroy_graph_exec(replay->graph);
    free(replay->commands);
    *replay = (msc_replay){0};
}

static cu_result run_queue(msc_gpu *gpu) {
    if (gpu->queued_commands < SHORTEST_GRAPH) return issue_all(gpu);
    msc_replay *oldest = gpu->replays;
    for (msc_replay *each = gpu->replays; each < gpu->replays + MSC_REPLAYS; each++) {
        if (each->bytes == gpu->queued_bytes && memcmp(each->commands, gpu->queue, each->bytes) == 0) {
            each->last_used = ++gpu->flushes;
            cu_result result = each->graph ? 0 : capture(gpu, &each->graph);
            if (result || !each->graph) return result ? result : issue_all(gpu);
            gpu->counts.replays++;
            return gpu->driver.launch_graph(each->graph, gpu->stream);
        }
        if (each->last_used < oldest->last_used) oldest = each;
    }
    forget(gpu, oldest);
    char *copy = malloc(gpu->queued_bytes);
    if (copy)
        *oldest = (msc_replay){memcpy(copy, gpu->queue, gpu->queued_bytes), gpu->queued_bytes, ++gpu->flushes, NULL};
    return issue_all(gpu);
}

static bool flush(msc_session *session) {
    msc_gpu *gpu = session->gpu;
    cu_result result = run_queue(gpu);
    gpu->queued_bytes = gpu->queued_commands = 0;
    return msc_gpu_failed(session, result);
}

bool msc_gpu_wait(msc_session *session) {
    msc_gpu *gpu = session->gpu;
    if (!gpu->is_busy) return false;
    bool failed = flush(session);
    cu_result result = gpu->driver.synchronize(gpu->stream);
    gpu->counts.waits++;
    gpu->is_busy = false;
    gpu->staged = 0;
    return failed || msc_gpu_failed(session, result);
}

bool msc_gpu_wait_for_all(msc_session *session) {
    pthread_mutex_lock(&capture_lock);
    cu_result result = session->gpu->driver.synchronize_context();
    pthread_mutex_unlock(&capture_lock);
    return msc_gpu_failed(session, result);
}

/* A zeroed command at the end of the queue, or NULL. */
static command *append(msc_session *session, command_kind kind, int64_t slot_count) {
    msc_gpu *gpu = session->gpu;
    if (gpu->queued_commands == LONGEST_RUN && flush(session)) return NULL;
    int64_t bytes = command_bytes(slot_count), needed = gpu->queued_bytes + bytes;
    if (needed > gpu->queue_capacity) {
        char *larger = realloc(gpu->queue, 2 * needed);
        if (!larger) return msc_fail_for_memory(session, 2 * needed), NULL;
        gpu->queue = larger;
        gpu->queue_capacity = 2 * needed;
    }
    command *added = memset(gpu->queue + gpu->queued_bytes, 0, bytes);
    added->kind = kind;
    added->slot_count = slot_count;
    gpu->queued_bytes = needed;
    gpu->queued_commands += kind != RENEW;
    gpu->is_busy = true;
    return added;
}

/* Queues a copy between the device and the staging memory, and returns its place there; or NULL. */
static void *stage(msc_session *session, command_kind kind, cu_address device, int64_t bytes) {
    msc_gpu *gpu = session->gpu;
    if (gpu->staged + bytes > MSC_STAGING_BYTES && msc_gpu_wait(session)) return NULL;
    command *copy = append(session, kind, 0);
    if (!copy) return NULL;
    copy->device = device;
    copy->host = gpu->staging + gpu->staged;
    copy->bytes = bytes;
    gpu->staged += (bytes + 255) & -256;
    return copy->host;
}

bool msc_gpu_upload(msc_session *session, cu_address device, const void *host, int64_t bytes) {
    msc_gpu *gpu = session->gpu;
    gpu->counts.uploads += bytes > 0;
    if (bytes > LARGEST_STAGED) {
        gpu->is_busy = true;
        /* The host may change or free its copy as soon as this returns. */
        return flush(session) || msc_gpu_failed(session, gpu->driver.upload(device, host, bytes, gpu->stream)) ||
               msc_gpu_wait(session);
    }
    if (!bytes) return false;
    void *staged = stage(session, UPLOAD, device, bytes);
    if (staged) memcpy(staged, host, bytes);
    return !staged;
}

bool msc_gpu_download(msc_session *session, void *host, cu_address device, int64_t bytes) {
    msc_gpu *gpu = session->gpu;
    gpu->counts.downloads += bytes > 0;
    if (bytes > LARGEST_STAGED) {
        gpu->is_busy = true;
        return flush(session) || msc_gpu_failed(session, gpu->driver.download(host, device, bytes, gpu->stream)) ||
               msc_gpu_wait(session);
    }
    if (!bytes) return false;
    void *staged = stage(session, DOWNLOAD, device, bytes);
    if (!staged || msc_gpu_wait(session)) return true;
    memcpy(host, staged, bytes);
    return false;
}

bool msc_gpu_copy(msc_session *session, cu_address to, cu_address from, int64_t bytes) {
    if (!bytes) return false;
    command *copy = append(session, COPY, 0);
    if (!copy) return true;
    copy->device = to;
    copy->source = from;
    copy->bytes = bytes;
    return false;
}

/* The words travel in the commands, so a loop that stores the same boundary values queues the same bytes each time. */
bool msc_gpu_store(msc_session *session, cu_address device, const void *element, int64_t bytes) {
    if (bytes % sizeof(uint32_t)) return msc_gpu_upload(session, device, element, bytes);
    for (int64_t offset = 0; offset < bytes; offset += sizeof(uint32_t)) {
        command *store = append(session, SET_WORD, 0);
        if (!store) return true;
        store->device = device + offset;
        memcpy(&store->word, (const char *)element + offset, sizeof store->word);
    }
    return false;
}

bool msc_gpu_renew(msc_session *session, cu_address address, int64_t bytes) {
#ifdef MSC_EMULATED
    command *renewal = append(session, RENEW, 0);
    if (!renewal) return true;
    renewal->device = address;
    renewal->bytes = bytes;
#else
    (void)session, (void)address, (void)bytes;
#endif
    return false;
}

static cu_function find_function(msc_session *session, int64_t kernel, int64_t shared_bytes) {
    msc_gpu *gpu = session->gpu;
    if (kernel >= gpu->function_count) {
        int64_t count = 2 * kernel + 1;
        cu_function *larger = realloc(gpu->functions, count * sizeof *larger);
        if (!larger) return msc_fail_for_memory(session, count * sizeof *larger), NULL;
        memset(larger + gpu->function_count, 0, (count - gpu->function_count) * sizeof *larger);
        gpu->functions = larger;
        gpu->function_count = count;
    }
    if (!gpu->functions[kernel]) {
        char name[24];
        snprintf(name, sizeof name, "k%lld", (long long)kernel);
        cu_function found;
        cu_result result = gpu->driver.function(&found, gpu->module, name);
        /* Only kernels with a fixed amount of shared memory ask for more than the default. */
        if (!result && shared_bytes > DEFAULT_SHARED_BYTES) {
            result = gpu->driver.set_attribute(found, CU_MAX_DYNAMIC_SHARED_BYTES, shared_bytes);
        }
        if (!msc_gpu_failed(session, result)) gpu->functions[kernel] = found;
    }
    return gpu->functions[kernel];
}

int32_t msc_rt_launch(msc_context *context, int64_t kernel, int64_t blocks, int64_t threads_x, int64_t threads_y,
                      int64_t shared_bytes, int64_t spill_bytes, int64_t slot_count, msc_slot *slots) {
    msc_session *session = msc_session_of(context);
    if (blocks <= 0) return 0;
    if (blocks > INT32_MAX) {
        msc_rt_fail(context, "RuntimeError", "", "a product needs {} blocks, more than one grid can have", &blocks);
        return 1;
    }
    cu_function function = find_function(session, kernel, shared_bytes);
    msc_mirror *spill = function && spill_bytes ? msc_gpu_take(session, spill_bytes) : NULL;
    if (!function || (spill_bytes && !spill)) return 1;
    slots[0] = (msc_slot){{spill ? spill->address : 0, 0}};
    if (spill) msc_gpu_give_back(session->gpu, spill);

    command *launch = append(session, LAUNCH, slot_count);
    if (!launch) return 1;
    session->gpu->counts.launches++;
    launch->function = function;
    launch->blocks = blocks;
    launch->threads_x = threads_x;
    launch->threads_y = threads_y;
    launch->shared_bytes = shared_bytes;
    memcpy(launch + 1, slots, slot_count * sizeof *slots);
    return 0;
}

void msc_gpu_forget_graphs(msc_gpu *gpu) {
    for (int index = 0; index < MSC_REPLAYS; index++) forget(gpu, &gpu->replays[index]);
}

void msc_gpu_close_queue(msc_gpu *gpu) {
    msc_gpu_forget_graphs(gpu);
    free(gpu->queue);
    free(gpu->functions);
}
