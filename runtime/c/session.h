/* The whole of a context, of which generated code sees only the start. */
#ifndef MSC_SESSION_H
#define MSC_SESSION_H

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "arena.h"
#include "call.h"
#include "closures.h"
#include "pool.h"
#include "ranks.h"
#include "weights.h"

enum { MSC_EXCEPTION_KIND, MSC_EXCEPTION_MESSAGE, MSC_EXCEPTION_PLACE, MSC_EXCEPTION_PAYLOAD, MSC_EXCEPTION_SLOTS };

/* The work between two looks at whether the call is cancelled: about that many rounds of a loop, or cache lines. */
enum { MSC_FUEL = 1 << 20 };

typedef struct msc_session {
    msc_context context;
    msc_block *pending;       /* the exception on its way up, or NULL */
    msc_block *out_of_memory; /* made beforehand, for when there is no room to make an exception */
    msc_arena arena;
    const msc_level *level;
    msc_call call;
    msc_call exchange; /* with the host's function, during a callback */
    /* Runs the host's function for the callback that is the current call, and ends with msc_call_keep_arguments. */
    msc_status (*answer)(struct msc_session *, int32_t callback);
    struct msc_connection *connections; /* the C API's function for each callback */
    msc_closures closures;
    msc_block *scratch; /* one equal part for each thread */
    int64_t scratch_stride;
    msc_pool pool;
    atomic_bool is_loop_cancelled;
    uint64_t directions; /* by the hash of a task, the way that msc_rt_sweep last ran it */
    int64_t threads, recursion_limit;
    msc_printer print;
    msc_canceller cancelled;
    void *user;
    msc_weights *weights;
    msc_membership ranks;
    struct msc_gpu *gpu; /* in a build for one */
    bool broken;          /* its state refers to an argument that is gone */
    pthread_mutex_t turn; /* taken by the C API for the length of a call */
} msc_session;

static inline msc_session *msc_session_of(msc_context *context) { return (msc_session *)context; }

/* Whether the call has been cancelled, and so has KeyboardInterrupt pending. */
static inline bool msc_burn_fuel(msc_context *context, int64_t amount) {
    return (context->fuel -= amount) < 0 && msc_rt_poll(context);
}

static inline bool msc_pending_is(const msc_session *session, const char *kind) {
    const msc_block *own = ((msc_block **)session->pending->data)[MSC_EXCEPTION_KIND];
    return (size_t)own->bytes == strlen(kind) && memcmp(own->data, kind, strlen(kind)) == 0;
}

/* Shares the mapped weights of `sibling`, unless that is NULL. */
msc_status msc_session_open(const msc_options *, const msc_session *sibling, msc_session **opened, msc_error *);
void msc_session_close(msc_session *);
/* Applies everything but the weights' path. */
void msc_session_configure(msc_session *, const msc_options *);
void msc_session_statistics(const msc_session *, msc_statistics *);

#endif
