/* A context's share of the GPU: one stream, its queue of commands, and a pool of device memory. */
#ifndef MSC_CUDA_GPU_H
#define MSC_CUDA_GPU_H

#include "../session.h"
#include "abi.h"
#include "driver.h"

enum { MSC_STAGING_BYTES = 4 << 20, MSC_REPLAYS = 64, MSC_MIRROR_CLASSES = 256 };

/* A block's copy on the device. At most one of the two is stale. */
typedef struct msc_mirror {
    cu_address address;
    int64_t serial;
    int size_class;
    bool host_is_stale, device_is_stale;
    bool is_foreign; /* the memory is an argument's own */
    int64_t users;   /* its block, and results that stay on the device; counted atomically */
    struct msc_gpu *gpu;
    struct msc_mirror *next_free, *next;
} msc_mirror;

/* A run of commands that has been seen before, and from its second time on, the graph that replays it. */
typedef struct msc_replay {
    char *commands;
    int64_t bytes, last_used;
    cu_graph_exec graph;
} msc_replay;

typedef struct msc_gpu {
    msc_driver driver;
    int device;
    cu_context context;
    cu_module module;
    cu_stream stream;
    cu_function *functions;
    int64_t function_count;
    msc_mirror *mirrors, *free_mirrors[MSC_MIRROR_CLASSES];
    msc_mirror *returned; /* results that have been dropped; any thread adds to it */
    int64_t mirrors_made;
    char *staging; /* pinned; small copies pass through it, so that they can wait in the queue */
    int64_t staged;
    char *queue;
    int64_t queued_bytes, queue_capacity, queued_commands;
    bool is_busy; /* something may be running that nothing has waited for */
    msc_replay replays[MSC_REPLAYS];
    int64_t flushes;
    msc_statistics counts;
} msc_gpu;

/* Whether a driver call failed; its error is then pending. */
bool msc_gpu_failed(msc_session *, cu_result);

/* Makes the GPU's context current on this thread, and returns whether that failed. */
bool msc_gpu_enter(msc_session *);
void msc_gpu_leave(msc_gpu *);

/* Each of these returns whether it failed. Copies are in order with launches; a download waits for them. */
bool msc_gpu_upload(msc_session *, cu_address, const void *, int64_t bytes);
bool msc_gpu_download(msc_session *, void *, cu_address, int64_t bytes);
bool msc_gpu_store(msc_session *, cu_address, const void *element, int64_t bytes);
bool msc_gpu_copy(msc_session *, cu_address to, cu_address from, int64_t bytes);
/* Tells the emulator, if that is the GPU, that pooled memory now holds another buffer. */
bool msc_gpu_renew(msc_session *, cu_address, int64_t bytes);
bool msc_gpu_wait(msc_session *);
/* Waits for the work of other libraries too. */
bool msc_gpu_wait_for_all(msc_session *);
void msc_gpu_forget_graphs(msc_gpu *);
void msc_gpu_close_queue(msc_gpu *);

/* NULL, with MemoryError pending, if the device is full. A mirror may be given back while commands still use it. */
msc_mirror *msc_gpu_take(msc_session *, int64_t bytes);
void msc_gpu_give_back(msc_gpu *, msc_mirror *);
void msc_gpu_close_pool(msc_gpu *);

/* The steps before and after an entry. Each returns whether it failed. */
bool msc_gpu_reclaim_results(msc_session *);
bool msc_gpu_receive_arguments(msc_session *);
bool msc_gpu_return_arguments(msc_session *);

#endif
