/* The types of the C API. They are the same in every model's header, so several headers can be used together. */
#ifndef MSC_TYPES_VERSION_1
#define MSC_TYPES_VERSION_1

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MSC_MAX_RANK 32

typedef enum msc_status {
    MSC_OK = 0,
    MSC_RAISED = 1,           /* the model raised an exception */
    MSC_INVALID_ARGUMENT = 2, /* nothing ran, and nothing was changed */
    MSC_OUT_OF_MEMORY = 3,    /* the system refused, or the context's limit was reached */
    MSC_LOAD_FAILED = 4,      /* a file is missing, damaged or unwritable, or the processor is too old */
    MSC_CANCELLED = 5         /* the `cancelled` callback asked for it */
} msc_status;

/* Why a function failed. Text is UTF-8, ends in NUL, and is cut to fit. */
typedef struct msc_error {
    msc_status status;
    char kind[128];  /* the Python class, then its bases up to a built-in one: "MyError ValueError" */
    char place[256]; /* "model.py:12", or empty */
    char message[1024];
} msc_error;

typedef enum msc_dtype {
    MSC_BOOL, MSC_I8, MSC_I16, MSC_I32, MSC_I64, MSC_U8, MSC_U16, MSC_U32, MSC_U64,
    MSC_F16, MSC_F32, MSC_F64, MSC_C64, MSC_C128
} msc_dtype;

typedef struct msc_f16 { uint16_t bits; } msc_f16;
typedef struct msc_c64 { float real, imag; } msc_c64;
typedef struct msc_c128 { double real, imag; } msc_c128;

/* A str (UTF-8) or bytes. In a result, a NUL follows the `size` bytes. */
typedef struct msc_text {
    const char *data;
    int64_t size;
} msc_text;

/* A strided array. Element (i, j, ...) is at `(char *)data + i * strides[0] + j * strides[1] + ...`. */
typedef struct msc_array {
    void *data;
    void *owner; /* private: what keeps a result's data alive; ignored in arguments */
    msc_dtype dtype;
    int32_t rank;
    int64_t shape[MSC_MAX_RANK];
    int64_t strides[MSC_MAX_RANK]; /* in bytes; may be zero or negative */
} msc_array;

/* Receives printed text. Anything but 0 makes the model's `print` raise OSError. */
typedef int (*msc_printer)(void *user, const char *text, size_t size);

/* Asked now and then during long work, on the calling thread. Anything but 0 raises KeyboardInterrupt in the model. */
typedef int (*msc_canceller)(void *user);

/* Start from MSC_DEFAULT_OPTIONS. A field left at zero keeps its default. */
typedef struct msc_options {
    size_t size;              /* sizeof(msc_options), so that later versions can add fields */
    int64_t threads;          /* default: MSC_NUM_THREADS, or else what affinity and the container's quota allow */
    int64_t recursion_limit;  /* default: 1000 */
    int64_t memory_limit;     /* bytes that the context may hold, weights aside; default: no limit */
    const char *weights_path; /* default: weights.safetensors beside the library */
    msc_printer print;        /* default: C's stdout */
    msc_canceller cancelled;  /* default: never */
    void *user;               /* given to both callbacks, which must not use the context */
} msc_options;

#define MSC_DEFAULT_OPTIONS {sizeof(msc_options), 0, 0, 0, NULL, NULL, NULL, NULL}

typedef struct msc_statistics {
    int64_t allocations;  /* how often the context has asked the system for a block */
    int64_t live_bytes;   /* in use; between calls, that is the model's state */
    int64_t cached_bytes; /* free, and kept for the next call */
    int64_t peak_bytes;   /* the most that was in use when the context asked for more */
    int64_t threads;
    /* The rest are 0 without a GPU. */
    int64_t device_bytes; /* in the context's pool, in use or not */
    int64_t launches, uploads, downloads;
    int64_t replays; /* runs of launches and copies that went as one graph */
    int64_t waits;   /* how often the host has waited for its stream */
} msc_statistics;

static inline int64_t msc_itemsize(msc_dtype dtype) {
    static const int8_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 8, 16};
    return (size_t)dtype < sizeof sizes ? sizes[dtype] : 0;
}

/* Describes C-contiguous data. */
static inline msc_array msc_array_of(void *data, msc_dtype dtype, int32_t rank, const int64_t *shape) {
    msc_array array = {data, NULL, dtype, rank, {0}, {0}};
    uint64_t stride = (uint64_t)msc_itemsize(dtype);
    for (int32_t axis = rank <= MSC_MAX_RANK ? rank - 1 : -1; axis >= 0; axis--) {
        array.shape[axis] = shape[axis];
        array.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape[axis];
    }
    return array;
}

static inline int64_t msc_array_size(const msc_array *array) {
    uint64_t size = 1;
    for (int32_t axis = 0; axis < array->rank; axis++) size *= (uint64_t)array->shape[axis];
    return (int64_t)size;
}

/* The address of the element at `position` in row-major order, which must be less than the array's size. */
static inline void *msc_array_at(const msc_array *array, int64_t position) {
    char *element = (char *)array->data;
    for (int32_t axis = array->rank - 1; axis >= 0; axis--) {
        element += position % array->shape[axis] * array->strides[axis];
        position /= array->shape[axis];
    }
    return element;
}

#endif

/* These have a guard of their own, as the header of an older model may have been included first. */
#ifndef MSC_TYPES_VERSION_2
#define MSC_TYPES_VERSION_2

/* A function that the model returned, with all that it captured. It lasts until its result is released. */
typedef struct msc_closure msc_closure;

/* An array of the model's that can be read and replaced. */
typedef struct msc_parameter {
    const char *name;
    msc_dtype dtype;
    int32_t rank;
    const int64_t *shape;
} msc_parameter;

#endif
