/* The tables that describe one model to the runtime. They are generated, and linked beside its code. */
#ifndef MSC_MODEL_H
#define MSC_MODEL_H

#include "abi.h"
#include "msc.h"

typedef enum msc_kind {
    MSC_KIND_NONE, MSC_KIND_NUMBER, MSC_KIND_SCALAR, MSC_KIND_STR, MSC_KIND_BYTES, MSC_KIND_ARRAY, MSC_KIND_TUPLE,
    MSC_KIND_LIST, MSC_KIND_SET, MSC_KIND_DICT, MSC_KIND_FIXED_DICT, MSC_KIND_RECORD, MSC_KIND_UNION, MSC_KIND_CLOSURE,
    MSC_KIND_CONVERTED, MSC_KIND_RECURSIVE, MSC_KIND_REFERENCE
} msc_kind;

typedef struct msc_dim {
    int64_t least, most;
    int32_t variable; /* which of the export's named sizes this is, or -1 */
    const char *name;
} msc_dim;

/* One place in a signature. NUMBER is Python's bool, int, float or complex; SCALAR is NumPy's. A list or set has one
   item, and so has a dict: the tuple of a key and its value. CONVERTED and RECURSIVE are laid out as their one item.
   A REFERENCE is a pointer to a value of `items`, a RECURSIVE type around it, and its `count` is 0. */
typedef struct msc_type {
    uint8_t kind, dtype;
    bool written;          /* an array that the entry may write to */
    bool frozen;           /* a list that Python gets as a tuple */
    int32_t count;         /* of `items`, or of `dims` */
    int32_t entry;         /* the one that calls a closure */
    uint32_t size, offset; /* of its C value, and of that within its parent's */
    const struct msc_type *items;
    const msc_dim *dims;
    const char *label; /* how errors name this part of an argument */
} msc_type;

typedef struct msc_export {
    const char *name;
    int32_t entry;              /* its position among a level's entries */
    const msc_type *parameters; /* a tuple */
    const msc_type *outputs;    /* the result; or a tuple of the updated parameters' final values and the result */
    const msc_type *buffers;    /* `outputs` as an argument to write to; or NULL, if its sizes aren't known */
    int32_t updated_count;
    int32_t variable_count;
} msc_export;

typedef void (*msc_any_function)(void);

/* A function of the host's that the model calls. The values cross in the other direction: its arguments are the
   `outputs` of `reversed`, and its result is the one item of the `parameters`. */
typedef struct msc_callback {
    msc_export reversed;
    int64_t key;
    /* Calls a C function of this callback's type on the members of `arguments`. */
    int (*apply)(msc_any_function, void *user, const void *arguments, void *result, msc_error *);
} msc_callback;

typedef struct msc_global {
    const void *embedded; /* or NULL, if it lies at `offset` in the weights file */
    int64_t offset, bytes;
    bool writable;
    /* If each rank has only a box of it: the number of axes, the bytes in an element, and then for each rank its
       group and each axis's size, start and end. */
    const int64_t *shares;
} msc_global;

/* The model as compiled for one kind of processor. Weights are packed to suit it, so it has its own globals. */
typedef struct msc_level {
    const char *cpu;
    const char *cpu_features; /* each followed by a space */
    const msc_entry *entries;
    const msc_global *globals;
    int32_t global_count;
    const int32_t *parameters; /* the position among `globals` of each */
} msc_level;

typedef struct msc_model {
    const char *build_id;
    const msc_export *exports;
    const msc_type *types;
    const msc_callback *callbacks;
    const msc_parameter *parameters;
    const msc_level *levels; /* the oldest processor's first */
    int32_t type_count, callback_count, parameter_count, level_count;
    int32_t initializer; /* its position among a level's entries, or -1 */
    int32_t ranks;       /* more than 1 if it uses msc.shard */
    bool has_state;      /* whether a call can leave anything behind in its context */
    int64_t state_slots, state_pointers;
    int64_t weights_bytes; /* 0 if no global needs the file */
    int64_t weights_header_bytes;
    uint64_t weights_header_hash;
} msc_model;

extern const msc_model msc_the_model;

static inline bool msc_is_complex(msc_dtype dtype) { return dtype == MSC_C64 || dtype == MSC_C128; }

static inline const char *msc_dtype_name(msc_dtype dtype) {
    static const char names[][11] = {"bool",   "int8",   "int16",   "int32",   "int64",   "uint8",     "uint16",
                                     "uint32", "uint64", "float16", "float32", "float64", "complex64", "complex128"};
    return msc_itemsize(dtype) ? names[dtype] : "an unknown dtype";
}

#endif
