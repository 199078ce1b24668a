/* The stand-in for NVIDIA's driver. It refuses what the real one refuses, and what that leaves undefined. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "streams.h"

enum { UNASKED_SHARED_BYTES = 48 << 10, MAX_PARAMETER_BYTES = 4096 };

typedef struct function {
    int64_t number, shared_limit;
    msc_kernel kernel;
    struct function *next;
} function;

typedef struct pinned {
    size_t bytes;
    struct pinned *next;
    _Alignas(16) char data[];
} pinned;

static struct {
    pthread_mutex_t lock;
    bool is_initialised;
    int64_t retained;
    emu_stream legacy; /* the first of all streams */
    pinned *pinned;
} stand_in = {PTHREAD_MUTEX_INITIALIZER};

static _Thread_local int pushed_contexts;
static _Thread_local emu_stream *own_capture;
static _Thread_local char violation_text[400];

cu_result emu_violation(const char *format, ...) {
    int start = snprintf(violation_text, sizeof violation_text, "the emulator found a violation: ");
    va_list values;
    va_start(values, format);
    vsnprintf(violation_text + start, sizeof violation_text - start, format, values);
    va_end(values);
    return EMU_VIOLATION;
}

static void unlock_driver(int *unused) { (void)unused, pthread_mutex_unlock(&stand_in.lock); }

#define LOCKED __attribute__((cleanup(unlock_driver), unused)) int held = pthread_mutex_lock(&stand_in.lock)
#define REQUIRE(condition, ...) \
    if (!(condition)) return emu_violation(__VA_ARGS__)
#define IN_CONTEXT \
    LOCKED; \
    REQUIRE(pushed_contexts &&stand_in.retained, "%s with no current context", __func__)
#define OUTSIDE(graph) \
    if (graph) return (graph)->is_spoiled = true, emu_violation("%s during a capture", __func__)

static bool plays(const char *role) {
    const char *setting = getenv("MSC_EMULATED_GPU");
    return setting && strcmp(setting, role) == 0;
}

static emu_stream *stream_for(cu_stream handle) {
    return !handle || handle == CU_STREAM_LEGACY ? &stand_in.legacy : handle;
}

static cu_result cuInit(unsigned flags) {
    LOCKED;
    REQUIRE(!flags, "cuInit takes no flags");
    return plays("no-device") ? CU_NO_DEVICE : (stand_in.is_initialised = true, 0);
}

static cu_result cuGetErrorString(cu_result result, const char **text) {
    *text = result == EMU_VIOLATION                ? violation_text
            : result == CU_OUT_OF_MEMORY           ? "out of memory"
            : result == CU_CAPTURE_INVALIDATED     ? "the capture was spoiled"
            : result == CU_NO_DEVICE               ? "the emulator plays a machine without one"
            : result == CU_UNSUPPORTED_PTX_VERSION ? "the emulator plays an old driver"
                                                   : NULL;
    return !*text;
}

static cu_result cuDeviceGet(int *device, int ordinal) {
    LOCKED;
    REQUIRE(stand_in.is_initialised && ordinal == 0, "cuDeviceGet before cuInit, or of a second device");
    return *device = 0;
}

static cu_result cuDevicePrimaryCtxRetain(cu_context *context, int device) {
    LOCKED;
    REQUIRE(stand_in.is_initialised && device == 0, "a context before cuInit, or on a second device");
    return stand_in.retained++, *context = &stand_in, 0;
}

static cu_result cuDevicePrimaryCtxRelease_v2(int device) {
    LOCKED;
    REQUIRE(stand_in.retained && device == 0, "releasing a context that is not retained");
    return stand_in.retained--, 0;
}

static cu_result cuCtxPushCurrent_v2(cu_context context) {
    LOCKED;
    REQUIRE(context == &stand_in && stand_in.retained, "pushing a context that is not retained");
    return pushed_contexts++, 0;
}

static cu_result cuCtxPopCurrent_v2(cu_context *context) {
    IN_CONTEXT;
    return pushed_contexts--, *context = &stand_in, 0;
}

static cu_result cuCtxSynchronize(void) {
    IN_CONTEXT;
    cu_result result = 0;
    for (emu_stream *each = &stand_in.legacy; each && !result; each = each->next) {
        OUTSIDE(each->capture);
        result = emu_drain(each);
    }
    return result;
}

/* A module is the head of a list of the functions that have been asked for. */
static cu_result cuModuleLoadDataEx(cu_module *module, const void *image, unsigned count, cu_enum *options, void **values) {
    IN_CONTEXT;
    REQUIRE(image && (!count || (options && values)), "a module without an image, or options without values");
    if (plays("old-driver")) return CU_UNSUPPORTED_PTX_VERSION;
    return (*module = calloc(1, sizeof(function))) ? 0 : CU_OUT_OF_MEMORY;
}

static cu_result cuModuleUnload(cu_module module) {
    IN_CONTEXT;
    for (function *each = module, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    return 0;
}

static cu_result cuModuleGetFunction(cu_function *found, cu_module module, const char *name) {
    IN_CONTEXT;
    function *head = module, wanted = {atoll(name + 1), UNASKED_SHARED_BYTES, .next = head->next};
    msc_emulated_kernel(wanted.number, &wanted.kernel);
    REQUIRE(wanted.kernel.run, "there is no kernel %s", name);
    if (!(*found = malloc(sizeof wanted))) return CU_OUT_OF_MEMORY;
    head->next = memcpy(*found, &wanted, sizeof wanted);
    return 0;
}

static cu_result cuFuncSetAttribute(cu_function kernel, cu_enum attribute, int value) {
    IN_CONTEXT;
    REQUIRE(attribute == CU_MAX_DYNAMIC_SHARED_BYTES, "the unknown attribute %d", attribute);
    REQUIRE(value >= 0 && value <= EMU_MAX_SHARED_BYTES, "%d bytes of shared memory are more than some GPUs have",
            value);
    return ((function *)kernel)->shared_limit = value, 0;
}

static cu_result cuMemAlloc_v2(cu_address *address, size_t bytes) {
    IN_CONTEXT;
    OUTSIDE(own_capture);
    return emu_allocate(address, bytes);
}

/* It doesn't wait, so work that is still to use the memory will fail. */
static cu_result cuMemFree_v2(cu_address address) {
    IN_CONTEXT;
    OUTSIDE(own_capture);
    return emu_release(address);
}

static cu_result cuMemAllocHost_v2(void **data, size_t bytes) {
    IN_CONTEXT;
    OUTSIDE(own_capture);
    pinned *made = malloc(sizeof *made + bytes);
    if (!made) return CU_OUT_OF_MEMORY;
    *made = (pinned){bytes, stand_in.pinned};
    return stand_in.pinned = made, *data = made->data, 0;
}

static cu_result cuMemFreeHost(void *data) {
    IN_CONTEXT;
    pinned **link = &stand_in.pinned;
    while (*link && (*link)->data != data) link = &(*link)->next;
    REQUIRE(*link, "freeing host memory that is not pinned");
    pinned *freed = *link;
    return *link = freed->next, free(freed), 0;
}

static bool is_pinned(cu_address host, size_t bytes) {
    for (pinned *each = stand_in.pinned; each; each = each->next) {
        if (bytes <= each->bytes && host - (cu_address)each->data <= each->bytes - bytes) return true;
    }
    return false;
}

static cu_result enqueue_copy(cu_address to, cu_address from, size_t bytes, cu_stream stream, int device_ends) {
    IN_CONTEXT;
    REQUIRE(2 * emu_is_on_device(to) + emu_is_on_device(from) == device_ends, "a copy mixes up host and device");
    bool is_direct = device_ends == 3 || is_pinned(device_ends == 1 ? to : from, bytes);
    REQUIRE(is_direct || !stream_for(stream)->capture, "a captured copy of host memory that is not pinned");
    return emu_enqueue(stream_for(stream), &(emu_work){EMU_COPY, .to = to, .from = from, .bytes = bytes}, NULL);
}

static cu_result cuMemcpyHtoDAsync_v2(cu_address to, const void *from, size_t bytes, cu_stream stream) {
    return enqueue_copy(to, (cu_address)from, bytes, stream, 2);
}

static cu_result cuMemcpyDtoHAsync_v2(void *to, cu_address from, size_t bytes, cu_stream stream) {
    return enqueue_copy((cu_address)to, from, bytes, stream, 1);
}

static cu_result cuMemcpyDtoDAsync_v2(cu_address to, cu_address from, size_t bytes, cu_stream stream) {
    return enqueue_copy(to, from, bytes, stream, 3);
}

static cu_result cuMemsetD32Async(cu_address to, unsigned word, size_t count, cu_stream stream) {
    IN_CONTEXT;
    REQUIRE(emu_is_on_device(to) && to % sizeof word == 0 && count == 1, "setting other than one aligned device word");
    return emu_enqueue(stream_for(stream), &(emu_work){EMU_SET_WORD, .to = to, .word_count = 1}, &(uint64_t){word});
}

cu_result msc_emulated_renew(cu_address address, int64_t bytes, cu_stream stream) {
    IN_CONTEXT;
    return emu_enqueue(stream_for(stream), &(emu_work){EMU_RENEW, .to = address, .bytes = bytes}, NULL);
}

static cu_result cuStreamCreate(cu_stream *stream, unsigned flags) {
    IN_CONTEXT;
    REQUIRE(flags == CU_STREAM_NON_BLOCKING, "a stream that blocks on the default one is not emulated");
    emu_stream *made = *stream = calloc(1, sizeof *made);
    if (!made) return CU_OUT_OF_MEMORY;
    return made->next = stand_in.legacy.next, stand_in.legacy.next = made, 0;
}

static cu_result cuStreamDestroy_v2(cu_stream stream) {
    IN_CONTEXT;
    emu_stream **link = &stand_in.legacy.next;
    while (*link && *link != stream) link = &(*link)->next;
    REQUIRE(*link, "destroying what is not a stream");
    cu_result result = emu_drain(stream);
    return *link = (*link)->next, free(stream), result;
}

static cu_result cuStreamSynchronize(cu_stream stream) {
    IN_CONTEXT;
    OUTSIDE(own_capture);
    OUTSIDE(stream_for(stream)->capture);
    return emu_drain(stream_for(stream));
}

/* Each argument is taken to lie in a slot of two words, as the runtime's do. */
static cu_result cuLaunchKernel(cu_function handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                                unsigned block_y, unsigned block_z, unsigned shared_bytes, cu_stream stream,
                                void **arguments, void **extra) {
    IN_CONTEXT;
    const function *launched = handle;
    int64_t threads = (int64_t)block_x * block_y, count = launched->kernel.parameter_count;
    REQUIRE(grid_y == 1 && grid_z == 1 && block_z == 1 && !extra, "a launch with more axes than are emulated");
    REQUIRE(grid_x >= 1 && grid_x <= INT32_MAX, "a launch of %u blocks", grid_x);
    REQUIRE(threads >= 1 && threads <= EMU_MAX_THREADS && threads <= launched->kernel.max_threads,
            "a launch of %u by %u threads, which is none or beyond the limit", block_x, block_y);
    REQUIRE(shared_bytes <= launched->shared_limit,
            "a launch with %u bytes of shared memory, which is beyond the limit", shared_bytes);
    REQUIRE(8 * count <= MAX_PARAMETER_BYTES, "a launch with more than %d bytes of parameters", MAX_PARAMETER_BYTES);
    uint64_t words[2 * count + 1];
    for (int64_t index = 0; index < count; index++) memcpy(&words[2 * index], arguments[index], 2 * sizeof *words);
    emu_work work = {EMU_LAUNCH, {launched->number, grid_x, block_x, block_y, shared_bytes}, .word_count = 2 * count};
    return emu_enqueue(stream_for(stream), &work, words);
}

static cu_result cuStreamBeginCapture_v2(cu_stream stream, cu_enum mode) {
    IN_CONTEXT;
    emu_stream *captured = stream_for(stream);
    REQUIRE(captured != &stand_in.legacy && !captured->capture && mode == CU_CAPTURE_THREAD_LOCAL,
            "a capture of the default stream, within another, or in a mode that is not emulated");
    return (own_capture = captured->capture = calloc(1, sizeof *captured)) ? 0 : CU_OUT_OF_MEMORY;
}

static cu_result cuGraphDestroy(cu_graph graph) { return emu_discard(graph), free(graph), 0; }

static cu_result cuStreamEndCapture(cu_stream stream, cu_graph *graph) {
    IN_CONTEXT;
    emu_stream *made = stream_for(stream)->capture;
    REQUIRE(made && made == own_capture, "ending a capture that this thread has not begun");
    own_capture = stream_for(stream)->capture = NULL;
    *graph = made->is_spoiled ? NULL : made;
    return *graph ? 0 : (cuGraphDestroy(made), CU_CAPTURE_INVALIDATED);
}

static cu_result cuGraphInstantiateWithFlags(cu_graph_exec *executable, cu_graph graph, unsigned long long flags) {
    IN_CONTEXT;
    REQUIRE(graph && !flags, "instantiating no graph, or with flags that are not emulated");
    return (*executable = calloc(1, sizeof(emu_stream))) ? emu_enqueue_all(*executable, graph) : CU_OUT_OF_MEMORY;
}

static cu_result cuGraphLaunch(cu_graph_exec executable, cu_stream stream) {
    IN_CONTEXT;
    OUTSIDE(stream_for(stream)->capture);
    return emu_enqueue_all(stream_for(stream), executable);
}

static cu_result cuGraphExecDestroy(cu_graph_exec executable) { return cuGraphDestroy(executable); }

__attribute__((visibility("default"))) void *msc_emulated_symbol(const char *wanted) {
    if (plays("ancient-driver") && strcmp(wanted, "cuGraphInstantiateWithFlags") == 0) return NULL;
#define MSC_OFFER(name, symbol, parameters) \
    if (strcmp(wanted, #symbol) == 0) return (cu_result(*) parameters){symbol};
    MSC_DRIVER_FUNCTIONS(MSC_OFFER)
#undef MSC_OFFER
    return NULL;
}
