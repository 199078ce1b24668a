/* The tables that describe one model to the runtime. They are generated, and linked beside its code. */
#ifndef MSC_MODEL_H
#define MSC_MODEL_H

#include "abi.h"
#include "msc.h"

typedef enum msc_kind {
    MSC_KIND_NONE, MSC_KIND_NUMBER, MSC_KIND_SCALAR, MSC_KIND_STR, MSC_KIND_BYTES, MSC_KIND_ARRAY, MSC_KIND_TUPLE,
    MSC_KIND_LIST, MSC_KIND_SET, MSC_KIND_DICT, MSC_KIND_FIXED_DICT, MSC_KIND_RECORD, MSC_KIND_UNION
} msc_kind;

typedef struct msc_dim {
    int64_t least, most;
    int32_t variable; /* which of the export's named sizes this is, or -1 */
    const char *name;
} msc_dim;

/* One place in a signature. NUMBER is Python's bool, int, float or complex; SCALAR is NumPy's. A list or set has one
   item, and so has a dict: the tuple of a key and its value. */
typedef struct msc_type {
    uint8_t kind, dtype;
    bool written;          /* an array that the entry may write to */
    bool frozen;           /* a list that Python gets as a tuple */
    int32_t count;         /* of `items`, or of `dims` */
    uint32_t size, offset; /* of its C value, and of that within its parent's */
    const struct msc_type *items;
    const msc_dim *dims;
    const char *label; /* how errors name this part of an argument */
} msc_type;

typedef struct msc_export {
    const char *name;
    msc_entry entry;
    const msc_type *parameters; /* a tuple */
    const msc_type *outputs;    /* the result; or a tuple of the updated parameters' final values and the result */
    int32_t updated_count;
    int32_t variable_count;
} msc_export;

typedef struct msc_global {
    const void *embedded; /* or NULL, if it lies at `offset` in the weights file */
    int64_t offset, bytes;
    bool writable;
} msc_global;

typedef struct msc_model {
    const char *build_id;
    const msc_export *exports;
    const msc_type *types;
    const msc_global *globals;
    int32_t export_count, type_count, global_count;
    msc_entry initializer; /* or NULL */
    int64_t state_slots, state_pointers;
    int64_t weights_bytes; /* 0 if no global needs the file */
    int64_t weights_header_bytes;
    uint64_t weights_header_hash;
    const char *cpu;
    const char *cpu_features; /* each followed by a space */
} msc_model;

extern const msc_model msc_the_model;

static inline bool msc_is_complex(msc_dtype dtype) { return dtype == MSC_C64 || dtype == MSC_C128; }

#endif
