/* The host's handles on the closures that calls have returned. */
#ifndef MSC_CLOSURES_H
#define MSC_CLOSURES_H

#include "model.h"

struct msc_session;

/* A handle may be dropped on any thread, even while a call runs or after the context has closed. So dropping only
   moves it to `dropped`, and whoever next has the context releases what it captured. */
typedef struct msc_closures {
    msc_closure *held;
    const msc_closure *passed; /* to the current call; it is the first argument of its own entry */
    msc_closure *_Atomic dropped;
} msc_closures;

/* A handle on the record in `word`; or NULL, with MemoryError pending. */
msc_closure *msc_closure_new(struct msc_session *, const msc_type *, uint64_t word);
/* Adds the handle to the current call, as the argument that `type` describes. */
msc_status msc_call_add_closure(struct msc_session *, const msc_type *, const msc_closure *);
/* The closure that is that word of the current call's arguments, or NULL; and its record on one of the ranks. */
const msc_closure *msc_closure_at(const struct msc_session *, int64_t word);
uint64_t msc_closure_word(const msc_closure *, int64_t rank);
/* With `takes_turn` it also sweeps, if the context's `turn` is free. Takes NULL. */
void msc_closure_drop(msc_closure *, bool takes_turn);
void msc_closures_sweep(struct msc_session *);
void msc_closures_close(struct msc_session *);

#endif
