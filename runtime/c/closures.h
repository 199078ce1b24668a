/* The host's handles on the closures that calls have returned. */
#ifndef MSC_CLOSURES_H
#define MSC_CLOSURES_H

#include "model.h"

struct msc_session;

/* A handle may be dropped on any thread, even while a call runs or after the context has closed. So dropping only
   moves it to `dropped`, and whoever next has the context releases what it captured. */
typedef struct msc_closures {
    msc_closure *held;
    msc_closure *_Atomic dropped;
} msc_closures;

/* A handle on the record in `word`; or NULL, with MemoryError pending. */
msc_closure *msc_closure_new(struct msc_session *, const msc_type *, uint64_t word);
/* Adds the handle to the current call, as the argument that `type` describes. */
msc_status msc_call_add_closure(struct msc_session *, const msc_type *, const msc_closure *);
/* With `takes_turn` it also sweeps, if the context's `turn` is free. Takes NULL. */
void msc_closure_drop(msc_closure *, bool takes_turn);
void msc_closures_sweep(struct msc_session *);
void msc_closures_close(struct msc_session *);

#endif
