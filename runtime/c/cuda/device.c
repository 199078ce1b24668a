/* Opens and closes a context's GPU, and runs an entry with it current. */
#include <stdio.h>
#include <stdlib.h>

#include "../device.h"
#include "../errors.h"
#include "gpu.h"

static const char *describe(const msc_gpu *gpu, cu_result result) {
    const char *text = NULL;
    return gpu->driver.error_text(result, &text) || !text ? "unknown error" : text;
}

bool msc_gpu_failed(msc_session *session, cu_result result) {
    if (!result) return false;
    char message[512];
    snprintf(message, sizeof message, "the GPU failed: %s (CUDA error %d)", describe(session->gpu, result), result);
    msc_rt_fail(&session->context, result == CU_OUT_OF_MEMORY ? "MemoryError" : "RuntimeError", "", message, NULL);
    return true;
}

static msc_status refuse_gpu(const msc_gpu *gpu, cu_result result, const char *log, msc_error *error) {
    const char *reason = result == CU_NO_DEVICE                 ? "no NVIDIA GPU is visible"
                         : result == CU_UNSUPPORTED_PTX_VERSION ? "NVIDIA's driver is too old for its PTX; update it"
                         : *log ? "the driver refused its kernels; is the GPU older than its --gpu-arch?"
                                : "the GPU could not be opened";
    return msc_report(error, MSC_LOAD_FAILED, "ImportError", "this library was built for CUDA, and %s (%s)%s%s", reason,
                      describe(gpu, result), *log ? ": " : "", log);
}

static cu_result load_kernels(msc_gpu *gpu, char *log, size_t log_bytes) {
    cu_enum options[] = {CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BYTES};
    void *values[] = {log, (void *)log_bytes};
    cu_result result = gpu->driver.load_module(&gpu->module, msc_device_code, 2, options, values);
    if (!result) result = gpu->driver.create_stream(&gpu->stream, CU_STREAM_NON_BLOCKING);
    return result ? result : gpu->driver.allocate_pinned((void **)&gpu->staging, MSC_STAGING_BYTES);
}

bool msc_gpu_enter(msc_session *session) {
    return msc_gpu_failed(session, session->gpu->driver.push_context(session->gpu->context));
}

void msc_gpu_leave(msc_gpu *gpu) {
    cu_context left;
    gpu->driver.pop_context(&left);
}

/* The primary context is the one that PyTorch, CuPy and JAX use too. */
msc_status msc_device_open(msc_session *session, msc_error *error) {
    msc_gpu *gpu = session->gpu = calloc(1, sizeof *gpu);
    if (!gpu) return msc_report(error, MSC_OUT_OF_MEMORY, "MemoryError", "no room for a context");
    const char *missing = msc_open_driver(&gpu->driver);
    if (missing) return msc_report(error, MSC_LOAD_FAILED, "ImportError", "%s", missing);
    char log[256] = "";
    cu_result result = gpu->driver.init(0);
    if (!result) result = gpu->driver.device(&gpu->device, 0);
    if (!result) result = gpu->driver.retain_context(&gpu->context, gpu->device);
    if (!result && !(result = gpu->driver.push_context(gpu->context))) {
        result = load_kernels(gpu, log, sizeof log);
        msc_gpu_leave(gpu);
    }
    return result ? refuse_gpu(gpu, result, log, error) : MSC_OK;
}

/* Arguments come back even after an exception, and no command outlives the call. */
int32_t msc_device_run(msc_session *session, msc_entry entry) {
    if (msc_gpu_enter(session)) return 1;
    bool failed = msc_gpu_reclaim_results(session) || msc_gpu_receive_arguments(session) || entry(&session->context);
    failed |= msc_gpu_return_arguments(session);
    failed |= msc_gpu_wait(session);
    msc_gpu_leave(session->gpu);
    return failed;
}

void msc_device_statistics(const msc_session *session, msc_statistics *statistics) {
    *statistics = session->gpu->counts;
}

void msc_device_close(msc_session *session) {
    msc_gpu *gpu = session->gpu;
    if (gpu && gpu->context && !gpu->driver.push_context(gpu->context)) {
        msc_gpu_close_queue(gpu);
        msc_gpu_close_pool(gpu);
        if (gpu->staging) gpu->driver.release_pinned(gpu->staging);
        if (gpu->stream) gpu->driver.destroy_stream(gpu->stream);
        if (gpu->module) gpu->driver.unload_module(gpu->module);
        msc_gpu_leave(gpu);
        gpu->driver.release_context(gpu->device);
    }
    free(gpu);
}
