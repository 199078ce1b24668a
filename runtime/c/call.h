/* One call of an export, as both the C API and the Python loader make it:
   begin, add the argument words, run, read the outputs, end. */
#ifndef MSC_CALL_H
#define MSC_CALL_H

#include "model.h"

struct msc_session;

/* An array or a text among the arguments. */
typedef struct msc_argument {
    const msc_type *type;
    void *handle; /* the host's own object */
    bool read_only;
    bool on_device;   /* its data is a device address; a host may set this after adding it */
    int64_t word;     /* where its block goes among the inputs */
    msc_block *block; /* NULL until the call runs */
    msc_array array;  /* the caller's; text is an array of bytes */
} msc_argument;

typedef struct msc_vector {
    void *items;
    int64_t count, capacity;
} msc_vector;

typedef struct msc_call {
    const msc_export *export;
    bool on_device;             /* some argument is, and so results stay there */
    msc_vector inputs, outputs; /* of words */
    msc_vector arguments;       /* of msc_argument */
    msc_vector output_blocks;   /* of msc_block *, each retained */
    msc_vector sizes;           /* the value of each named size, and the argument that gave it */
    int64_t words_received, arrays_received; /* of a callback's result */
} msc_call;

/* Appends an item of `size` bytes and returns it; or NULL, with MemoryError pending. */
void *msc_call_grow(struct msc_session *, msc_vector *, size_t size);

static inline void *msc_call_push(struct msc_session *session, msc_vector *vector, size_t size) {
    if (vector->count == vector->capacity) return msc_call_grow(session, vector, size);
    return (char *)vector->items + size * (size_t)vector->count++;
}

/* Adding an argument only records it, so a host may take back inputs and arguments by lowering their counts.
   Every status but MSC_OK leaves an exception pending until the call ends. */
void msc_call_begin(struct msc_session *, const msc_export *);
msc_status msc_call_add_word(struct msc_session *, uint64_t word);
msc_status msc_call_add_text(struct msc_session *, const msc_type *, msc_text, void *handle);
/* Reads only the first `rank` sizes and strides. The caller has checked the dtype. */
msc_status msc_call_add_array(struct msc_session *, const msc_type *, void *data, int32_t rank, const int64_t *shape,
                              const int64_t *strides, bool read_only, void *handle);
msc_status msc_call_run(struct msc_session *);
/* In place of running, for the result of a callback: copies the arguments, so that the host can let go of them. */
msc_status msc_call_keep_arguments(struct msc_session *);

/* Appends a word, or a block that it retains, to the outputs of `call`. They return whether they have raised. */
bool msc_call_output(struct msc_session *, msc_call *, uint64_t word);
bool msc_call_output_block(struct msc_session *, msc_call *, msc_block *);

/* Describes the array whose words start at `words`, where it lies until the call ends. */
void msc_call_view_array(const msc_type *, const uint64_t *words, msc_array *);
/* Reads the array whose words start at `words`. With `viewed`, the array may lie in an argument's own memory, and
   `*viewed` is then that argument; otherwise it has an owner to release, and is on the device if the call is. */
msc_status msc_call_take_array(struct msc_session *, const msc_type *, const uint64_t *words, msc_array *,
                               const msc_argument **viewed);
/* `release_handle`, unless it is NULL, gets each argument's handle once its memory is no longer needed. */
void msc_call_end(struct msc_session *, void (*release_handle)(void *));
/* These release the blocks and forget the words of one side of a call. */
void msc_call_drop_outputs(struct msc_session *, msc_call *);
void msc_call_drop_arguments(struct msc_session *, msc_call *, void (*release_handle)(void *));
void msc_call_close(msc_call *);
/* Releases whatever an exception has left in the exchange. */
void msc_end_callback(struct msc_session *);

static inline int32_t msc_array_result_words(const msc_type *type) { return 2 + 2 * type->count; }

#endif
