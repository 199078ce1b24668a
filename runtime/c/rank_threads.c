/* Ranks as threads of one process. The caller's thread is the first, and the others last as long as a call. */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "errors.h"
#include "ranks.h"
#include "session.h"
#include "strided.h"

enum { YIELDS_BEFORE_SLEEP = 2000, RANK_STACK = 64 << 20 };

typedef struct thread_team {
    msc_team team;
    msc_notice *notices;
    pthread_t *threads;
    msc_entry entry;         /* of the current call */
    int64_t running;         /* how many ranks are, the first included */
    _Atomic bool is_cancelled;
    _Atomic int64_t arrived; /* at the barrier */
    _Atomic uint64_t passes; /* how often it has opened */
    pthread_mutex_t mutex;
    pthread_cond_t opened;
} thread_team;

static void wait_for_all(thread_team *team) {
    uint64_t passes = atomic_load(&team->passes);
    if (atomic_fetch_add(&team->arrived, 1) == team->team.hosted - 1) {
        atomic_store(&team->arrived, 0);
        pthread_mutex_lock(&team->mutex);
        atomic_store(&team->passes, passes + 1);
        pthread_mutex_unlock(&team->mutex);
        pthread_cond_broadcast(&team->opened);
        return;
    }
    for (int tries = 0; tries < YIELDS_BEFORE_SLEEP; tries++, sched_yield()) {
        if (atomic_load(&team->passes) != passes) return;
    }
    pthread_mutex_lock(&team->mutex);
    while (atomic_load(&team->passes) == passes) pthread_cond_wait(&team->opened, &team->mutex);
    pthread_mutex_unlock(&team->mutex);
}

static const msc_notice *tell_threads(msc_team *base, int64_t rank, const msc_notice *own) {
    thread_team *team = (thread_team *)base;
    team->notices[rank] = *own;
    wait_for_all(team);
    return team->notices;
}

static void deliver_between_threads(msc_team *team, int64_t rank, const msc_notice *all, void *wanted) {
    msc_array to, from;
    for (const msc_notice *other = all; wanted && other < all + team->hosted; other++) {
        if (!msc_common_box(other, &all[rank], true, wanted, &to)) continue;
        msc_common_box(other, &all[rank], false, other->held, &from);
        msc_copy(&to, &from);
    }
    wait_for_all((thread_team *)team);
}

static int is_first_rank_cancelled(void *team) { return atomic_load(&((thread_team *)team)->is_cancelled); }

msc_status msc_threads_open(msc_session *first, const msc_options *options, msc_error *error) {
    static const msc_transport transport = {tell_threads, deliver_between_threads};
    size_t count = (size_t)msc_the_model.ranks;
    size_t each = sizeof(msc_notice) + sizeof(pthread_t) + sizeof first;
    thread_team *team = calloc(1, sizeof *team + (count + 1) * each);
    if (!team) return msc_report(error, MSC_OUT_OF_MEMORY, "MemoryError", "no room for the ranks");
    team->notices = (msc_notice *)(team + 1);
    team->threads = (pthread_t *)(team->notices + count);
    team->team = (msc_team){&transport, (int64_t)count, (msc_session **)(team->threads + count)};
    team->team.sessions[0] = first;
    first->ranks.team = &team->team;
    msc_status status = MSC_OK;
    for (size_t rank = 1; !status && rank < count; rank++) {
        msc_membership membership = {.team = &team->team, .rank = (int64_t)rank};
        status = msc_session_open_rank(options, first, membership, &team->team.sessions[rank], error);
    }
    return status;
}

void msc_threads_close(msc_team *team) {
    MSC_EACH_OTHER_RANK(*team->sessions, other) msc_session_close(other);
    free(team);
}

/* Gives another rank the first one's arguments: the very arrays, but for those that may be written to. */
static bool copy_call(const msc_session *first, msc_session *other) {
    const msc_call *call = &first->call;
    msc_call_begin(other, call->export);
    for (int64_t at = 0; at < call->inputs.count; at++) {
        const msc_closure *closure = msc_closure_at(first, at);
        uint64_t word = closure ? msc_closure_word(closure, other->ranks.rank) : ((uint64_t *)call->inputs.items)[at];
        if (msc_call_add_word(other, word)) return false;
    }
    const msc_argument *given = call->arguments.items;
    for (const msc_argument *end = given + call->arguments.count; given < end; given++) {
        msc_argument *own = msc_call_push(other, &other->call.arguments, sizeof *own);
        if (!own) return false;
        *own = *given;
        const msc_block *block = given->block;
        bool is_shared = given->type->kind == MSC_KIND_ARRAY && !given->type->written;
        own->block = is_shared ? msc_arena_borrow(&other->arena, block->data, block->bytes)
                               : msc_arena_take(&other->arena, block->bytes);
        if (!own->block) return false;
        if (!is_shared) memcpy(own->block->data, block->data, (size_t)block->bytes);
        ((uint64_t *)other->call.inputs.items)[own->word] = (uintptr_t)own->block;
    }
    other->context.input = other->call.inputs.items;
    other->context.depth_left = other->recursion_limit;
    return true;
}

static void *run_other_rank(void *own) {
    msc_session *session = own;
    thread_team *team = (thread_team *)session->ranks.team;
    pthread_mutex_lock(&team->mutex); /* held until every thread has been started */
    bool are_all_running = team->running == team->team.hosted;
    pthread_mutex_unlock(&team->mutex);
    session->cancelled = is_first_rank_cancelled;
    session->user = team;
    if (are_all_running) msc_rank_run(session, team->entry);
    return NULL;
}

/* Signals stay with the host's own threads. */
static void start_threads(thread_team *team) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, RANK_STACK);
    pthread_mutex_lock(&team->mutex);
    for (int64_t *at = &team->running; *at < team->team.hosted; ++*at) {
        if (pthread_create(&team->threads[*at], &attributes, run_other_rank, team->team.sessions[*at])) break;
    }
    pthread_mutex_unlock(&team->mutex);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int32_t msc_threads_start(msc_session *first) {
    thread_team *team = (thread_team *)first->ranks.team;
    if (team->running > 1) return 0;
    MSC_EACH_OTHER_RANK(first, other) {
        if (!copy_call(first, other)) return msc_fail_for_memory(first, -1), 1;
    }
    start_threads(team);
    if (team->running == team->team.hosted) return 0;
    msc_rt_fail(&first->context, "RuntimeError", "", "a thread for a rank could not be started", NULL);
    return 1;
}

void msc_threads_cancel(msc_team *team) { atomic_store(&((thread_team *)team)->is_cancelled, true); }

/* Where a call can leave nothing behind, the other ranks start only if the entry joins them. */
int32_t msc_threads_run(msc_session *first, msc_entry entry) {
    thread_team *team = (thread_team *)first->ranks.team;
    team->entry = entry;
    team->running = 1;
    team->is_cancelled = false;
    pthread_mutex_init(&team->mutex, NULL);
    pthread_cond_init(&team->opened, NULL);
    int32_t raised = (msc_the_model.has_state && msc_threads_start(first)) || msc_rank_run(first, entry);
    for (int64_t rank = 1; rank < team->running; rank++) pthread_join(team->threads[rank], NULL);
    pthread_cond_destroy(&team->opened);
    pthread_mutex_destroy(&team->mutex);
    MSC_EACH_OTHER_RANK(first, other) {
        if (raised || !other->pending) continue;
        msc_error error; /* in a call that the ranks make apart, for want of memory */
        msc_report_pending(other, &error);
        msc_rt_fail(&first->context, error.kind, error.place, error.message, NULL);
        raised = 1;
    }
    return raised;
}
