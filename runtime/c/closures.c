/* Keeps a returned closure's record alive for as long as the host holds its handle. */
#include "closures.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "errors.h"
#include "session.h"

struct msc_closure {
    msc_session *session; /* NULL once that has closed */
    msc_block *record;
    int32_t entry;
    msc_closure *next, **link;
    msc_block *twins[]; /* the records of the other ranks, if those are threads */
};

/* Guards every `held` list, and each handle's `session`. */
static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_handles(void) { pthread_mutex_lock(&handles_lock); }
static void unlock_handles(void) { pthread_mutex_unlock(&handles_lock); }

__attribute__((constructor)) static void guard_handles_from_forks(void) {
    pthread_atfork(lock_handles, unlock_handles, unlock_handles);
}

/* The other ranks have returned theirs in the same place. */
static void keep_twins(msc_closure *closure) {
    const msc_vector *outputs = &closure->session->call.outputs;
    MSC_EACH_OTHER_RANK(closure->session, other) {
        int64_t at = 0;
        while (((msc_block **)outputs->items)[at] != closure->record) at++;
        (closure->twins[other->ranks.rank] = ((msc_block **)other->call.outputs.items)[at])->count++;
    }
}

const msc_closure *msc_closure_at(const msc_session *session, int64_t word) {
    return word == 0 ? session->closures.passed : NULL;
}

uint64_t msc_closure_word(const msc_closure *closure, int64_t rank) { return (uintptr_t)closure->twins[rank]; }

msc_closure *msc_closure_new(msc_session *session, const msc_type *type, uint64_t word) {
    size_t twins = session->ranks.team ? (size_t)session->ranks.team->hosted : 0;
    msc_closure *closure = malloc(sizeof *closure + twins * sizeof(msc_block *)), **held = &session->closures.held;
    if (!closure) return msc_fail_for_memory(session, sizeof *closure), NULL;
    lock_handles();
    *closure = (msc_closure){session, (msc_block *)(uintptr_t)word, type->entry, *held, held};
    if (closure->next) closure->next->link = &closure->next;
    *held = closure;
    unlock_handles();
    closure->record->count++;
    keep_twins(closure);
    return closure;
}

msc_status msc_call_add_closure(msc_session *session, const msc_type *type, const msc_closure *closure) {
    if (!closure) return msc_refuse(session, "ValueError", type, "is a null pointer");
    if (closure->session != session) return msc_refuse(session, "ValueError", type, "belongs to another context");
    if (closure->entry != type->entry) return msc_refuse(session, "TypeError", type, "is a closure of another type");
    session->closures.passed = closure;
    return msc_call_add_word(session, (uintptr_t)closure->record);
}

void msc_closures_sweep(msc_session *session) {
    if (!atomic_load_explicit(&session->closures.dropped, memory_order_relaxed)) return;
    for (msc_closure *each = atomic_exchange(&session->closures.dropped, NULL), *next; each; each = next) {
        next = each->next;
        msc_release(&session->context, each->record);
        MSC_EACH_OTHER_RANK(session, other) msc_release(&other->context, each->twins[other->ranks.rank]);
        free(each);
    }
}

void msc_closure_drop(msc_closure *closure, bool takes_turn) {
    if (!closure) return;
    lock_handles();
    msc_session *session = closure->session;
    if (session) {
        if ((*closure->link = closure->next)) closure->next->link = closure->link;
        closure->next = session->closures.dropped;
        while (!atomic_compare_exchange_weak(&session->closures.dropped, &closure->next, closure)) {
        }
        if (takes_turn && pthread_mutex_trylock(&session->turn) == 0) {
            msc_call_end(session, NULL);
            pthread_mutex_unlock(&session->turn);
        }
    } else {
        free(closure);
    }
    unlock_handles();
}

void msc_closures_close(msc_session *session) {
    lock_handles();
    for (msc_closure *each = session->closures.held; each; each = each->next) each->session = NULL;
    unlock_handles();
    msc_closures_sweep(session);
}
