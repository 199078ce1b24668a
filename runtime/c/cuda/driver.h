/* The part of the CUDA driver API that msc uses. The library is opened at run time, so no toolkit is needed. */
#ifndef MSC_CUDA_DRIVER_H
#define MSC_CUDA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

typedef int cu_result;
typedef unsigned cu_enum;
typedef unsigned long long cu_address;
typedef void *cu_context, *cu_module, *cu_function, *cu_stream, *cu_graph, *cu_graph_exec;

enum {
    CU_OUT_OF_MEMORY = 2,
    CU_NO_DEVICE = 100,
    CU_UNSUPPORTED_PTX_VERSION = 222,
    CU_CAPTURE_INVALIDATED = 901,
    CU_STREAM_NON_BLOCKING = 1,
    CU_CAPTURE_THREAD_LOCAL = 1,
    CU_MAX_DYNAMIC_SHARED_BYTES = 8,
    CU_JIT_ERROR_LOG = 5,
    CU_JIT_ERROR_LOG_BYTES = 6,
};
#define CU_STREAM_LEGACY ((cu_stream)1)

/* Our name for each function, its symbol, and its parameters. */
#define MSC_DRIVER_FUNCTIONS(X)                                                                                       \
    X(init, cuInit, (unsigned flags))                                                                                 \
    X(error_text, cuGetErrorString, (cu_result, const char **))                                                       \
    X(device, cuDeviceGet, (int *device, int ordinal))                                                                \
    X(retain_context, cuDevicePrimaryCtxRetain, (cu_context *, int device))                                           \
    X(release_context, cuDevicePrimaryCtxRelease_v2, (int device))                                                    \
    X(push_context, cuCtxPushCurrent_v2, (cu_context))                                                                \
    X(pop_context, cuCtxPopCurrent_v2, (cu_context *))                                                                \
    X(synchronize_context, cuCtxSynchronize, (void))                                                                  \
    X(load_module, cuModuleLoadDataEx,                                                                                \
      (cu_module *, const void *image, unsigned count, cu_enum *options, void **values))                              \
    X(unload_module, cuModuleUnload, (cu_module))                                                                     \
    X(function, cuModuleGetFunction, (cu_function *, cu_module, const char *name))                                    \
    X(set_attribute, cuFuncSetAttribute, (cu_function, cu_enum attribute, int value))                                 \
    X(allocate, cuMemAlloc_v2, (cu_address *, size_t))                                                                \
    X(release, cuMemFree_v2, (cu_address))                                                                            \
    X(allocate_pinned, cuMemAllocHost_v2, (void **, size_t))                                                          \
    X(release_pinned, cuMemFreeHost, (void *))                                                                        \
    X(upload, cuMemcpyHtoDAsync_v2, (cu_address, const void *, size_t, cu_stream))                                    \
    X(download, cuMemcpyDtoHAsync_v2, (void *, cu_address, size_t, cu_stream))                                        \
    X(copy, cuMemcpyDtoDAsync_v2, (cu_address to, cu_address from, size_t, cu_stream))                                \
    X(set_words, cuMemsetD32Async, (cu_address, unsigned word, size_t count, cu_stream))                              \
    X(create_stream, cuStreamCreate, (cu_stream *, unsigned flags))                                                   \
    X(destroy_stream, cuStreamDestroy_v2, (cu_stream))                                                                \
    X(synchronize, cuStreamSynchronize, (cu_stream))                                                                  \
    X(launch, cuLaunchKernel,                                                                                         \
      (cu_function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,            \
       unsigned block_z, unsigned shared_bytes, cu_stream, void **arguments, void **extra))                           \
    X(begin_capture, cuStreamBeginCapture_v2, (cu_stream, cu_enum mode))                                              \
    X(end_capture, cuStreamEndCapture, (cu_stream, cu_graph *))                                                       \
    X(instantiate, cuGraphInstantiateWithFlags, (cu_graph_exec *, cu_graph, unsigned long long flags))                \
    X(launch_graph, cuGraphLaunch, (cu_graph_exec, cu_stream))                                                        \
    X(destroy_graph, cuGraphDestroy, (cu_graph))                                                                      \
    X(destroy_graph_exec, cuGraphExecDestroy, (cu_graph_exec))

typedef struct msc_driver {
#define MSC_MEMBER(name, symbol, parameters) cu_result(*name) parameters;
    MSC_DRIVER_FUNCTIONS(MSC_MEMBER)
#undef MSC_MEMBER
} msc_driver;

/* Fills the table. Returns NULL, or why it can't. */
const char *msc_open_driver(msc_driver *);

#ifdef MSC_EMULATED
/* The stand-in's `dlsym`. The library exports it, so that a test can play another user of the same GPU. */
__attribute__((visibility("default"))) void *msc_emulated_symbol(const char *);
/* Says, in stream order, that the pool has given an allocation to a new buffer, of which nothing is written. */
cu_result msc_emulated_renew(cu_address, int64_t bytes, cu_stream);
#endif

#endif
