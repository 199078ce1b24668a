/* What the generated, typed functions of the C API call. */
#ifndef MSC_API_H
#define MSC_API_H

#include "model.h"

/* Incomplete here, so that the generated file includes no system header whose names a model might use. */
typedef struct msc_session msc_session;
extern const struct msc_host msc_the_host;

/* The C value of every list, set and dict has this layout. */
typedef struct msc_sequence {
    int64_t count;
    void *items;
} msc_sequence;

msc_status msc_api_create(const msc_options *, msc_session **, msc_error *);
void msc_api_destroy(msc_session *);
void msc_api_statistics(msc_session *, msc_statistics *);

/* `arguments` points to the C value of each parameter. With `into`, the arrays in `result` are buffers to fill. */
msc_status msc_api_call(msc_session *, const msc_export *, const void *const *arguments, void *result, bool into,
                        msc_error *);
/* Frees what a result holds, and zeroes it. */
void msc_api_release(const msc_type *, void *result);

void msc_api_connect(msc_session *, int32_t callback, msc_any_function, void *user);
msc_status msc_api_parameter(msc_session *, const char *name, const msc_array *, bool write, msc_error *);
msc_status msc_api_checkpoint(msc_session *, const char *path, bool load, msc_error *);

#endif
