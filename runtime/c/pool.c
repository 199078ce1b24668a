/* The thread pool: lent to one parallel loop at a time.

   Each thread has a share of the loop's pieces, and claims them one by one before it steals from other shares. A
   thread reads the job only while it holds a claim, and the job cannot end before that claim is reported done. So a
   worker that is asleep or late is never waited for, and one that turns up during a later job simply joins that one. */
#include "pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "errors.h"
#include "machine.h"
#include "session.h"

enum {
    SPIN_NANOSECONDS = 500000,
    SPINS_BETWEEN_YIELDS = 1024, /* a yield lets a thread that shares this processor finish */
    WORKER_STACK = 8 << 20,
    LINE = 128,
    FUEL_PER_LOOP = 256,
    FUEL_PER_PIECE = MSC_FUEL / 16,
};

/* A share's ticket is one word, so that a claim also proves that the job has room for the claiming thread. */
enum { PIECE_BITS = 20, THREAD_BITS = 9, MAX_PIECES = (1 << PIECE_BITS) - 1 };
enum { END_SHIFT = PIECE_BITS, THREADS_SHIFT = 2 * PIECE_BITS, EPOCH_SHIFT = THREADS_SHIFT + THREAD_BITS };

static inline int64_t next_of(uint64_t ticket) { return ticket & MAX_PIECES; }
static inline int64_t end_of(uint64_t ticket) { return ticket >> END_SHIFT & MAX_PIECES; }
static inline int64_t threads_of(uint64_t ticket) { return ticket >> THREADS_SHIFT & ((1 << THREAD_BITS) - 1); }
static inline uint64_t epoch_of(uint64_t ticket) { return ticket >> EPOCH_SHIFT; }

typedef struct parallel_job {
    msc_task task;
    void *env;
    int64_t begin, end, grain;
    char *scratch;
    int64_t scratch_stride;
    bool is_backwards;
    msc_session *session;
} parallel_job;

/* Lies just before each thread's scratch. */
typedef struct scratch_label {
    _Alignas(64) msc_session *session;
    bool is_callers;
} scratch_label;

/* One cache line carries a worker's call to work, its first claim and the job itself. */
typedef struct work_share {
    _Alignas(LINE) _Atomic uint64_t ticket;
    parallel_job job;
    int64_t mirror; /* the sum of its first and last pieces if they run backwards, else 0 */
} work_share;

static struct {
    work_share shares[MSC_MAX_THREADS]; /* the caller is thread 0 */
    _Alignas(LINE) _Atomic int64_t unfinished;
    _Alignas(LINE) atomic_bool lent, has_sleepers;
    int64_t workers;
    uint64_t epoch;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
} pool;

static inline void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Only the caller's thread may ask the host. It tells the workers. */
static inline bool caller_is_cancelled(msc_session *session, int64_t fuel) {
    if (atomic_load_explicit(&session->is_loop_cancelled, memory_order_relaxed)) return true;
    return msc_burn_fuel(&session->context, fuel) && (session->is_loop_cancelled = true);
}

int32_t msc_rt_poll_task(void *scratch) {
    const scratch_label *label = (scratch_label *)scratch - 1;
    return label->is_callers ? caller_is_cancelled(label->session, MSC_FUEL + 1) : label->session->is_loop_cancelled;
}

/* After a request to cancel, the caller claims the remaining pieces without running them. */
static inline void run_piece(const parallel_job *job, int64_t piece, int64_t thread) {
    if (thread == 0 && caller_is_cancelled(job->session, FUEL_PER_PIECE)) return;
    int64_t begin = job->begin + piece * job->grain;
    int64_t end = job->end - begin > job->grain ? begin + job->grain : job->end;
    job->task(job->env, begin, end, job->scratch + thread * job->scratch_stride);
}

/* Runs what is left of `share`, and returns how many pieces that was. */
static int64_t drain(work_share *share, int64_t thread) {
    int64_t done = 0;
    uint64_t ticket = atomic_load_explicit(&share->ticket, memory_order_relaxed);
    while (next_of(ticket) < end_of(ticket) && thread < threads_of(ticket)) {
        if (!atomic_compare_exchange_weak(&share->ticket, &ticket, ticket + 1)) continue;
        run_piece(&share->job, share->mirror ? share->mirror - next_of(ticket) : next_of(ticket), thread);
        done++, ticket++;
    }
    return done;
}

static void take_part(int64_t thread, int64_t threads) {
    for (int64_t step = 0; step < threads; step++) {
        int64_t victim = thread + step < threads ? thread + step : thread + step - threads;
        int64_t done = drain(&pool.shares[victim], thread);
        if (done && atomic_fetch_sub(&pool.unfinished, done) == done) return;
    }
}

static uint64_t sleep_until_called(work_share *share, uint64_t epoch) {
    uint64_t ticket;
    pthread_mutex_lock(&pool.mutex);
    for (;;) {
        atomic_store(&pool.has_sleepers, true);
        if (epoch_of(ticket = atomic_load(&share->ticket)) != epoch) break;
        pthread_cond_wait(&pool.wake, &pool.mutex);
    }
    pthread_mutex_unlock(&pool.mutex);
    return ticket;
}

static uint64_t wait_until_called(work_share *share, uint64_t epoch) {
    for (int64_t deadline = 0;; sched_yield()) {
        for (int spin = 0; spin < SPINS_BETWEEN_YIELDS; spin++, relax()) {
            uint64_t ticket = atomic_load_explicit(&share->ticket, memory_order_relaxed);
            if (epoch_of(ticket) != epoch) return ticket;
        }
        int64_t now = nanoseconds();
        if (!deadline) deadline = now + SPIN_NANOSECONDS;
        if (now >= deadline) return sleep_until_called(share, epoch);
    }
}

static void *work_for_ever(void *own_share) {
    work_share *share = own_share;
    for (uint64_t ticket = 0;;) {
        ticket = wait_until_called(share, epoch_of(ticket));
        take_part(share - pool.shares, threads_of(ticket));
    }
    return NULL;
}

/* Also runs in the child of a fork, which has none of the workers and may find the pool in the middle of a job. */
static void reset_pool(void) {
    for (int64_t thread = 0; thread <= pool.workers; thread++) atomic_store(&pool.shares[thread].ticket, 0);
    pool.workers = 0;
    atomic_store(&pool.lent, false);
    atomic_store(&pool.has_sleepers, false);
    pthread_mutex_init(&pool.mutex, NULL);
    pthread_cond_init(&pool.wake, NULL);
}

__attribute__((constructor)) static void prepare_pool(void) {
    reset_pool();
    pthread_atfork(NULL, NULL, reset_pool);
}

/* Starts workers until there are `wanted`, or the system refuses. Signals stay with the host's own threads. */
static void hire(int64_t wanted) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    for (pthread_t worker; pool.workers < wanted; pool.workers++) {
        if (pthread_create(&worker, &attributes, work_for_ever, &pool.shares[pool.workers + 1])) break;
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void wake_sleepers(void) {
    atomic_thread_fence(memory_order_seq_cst); /* either a worker sees its ticket, or this sees that it sleeps */
    if (!atomic_load_explicit(&pool.has_sleepers, memory_order_relaxed)) return;
    pthread_mutex_lock(&pool.mutex);
    atomic_store(&pool.has_sleepers, false);
    pthread_mutex_unlock(&pool.mutex);
    pthread_cond_broadcast(&pool.wake);
}

static void run_together(const parallel_job *job, int64_t pieces, int64_t threads) {
    if (threads > pieces) threads = pieces;
    if (threads > pool.workers + 1) hire(threads - 1);
    if (threads > pool.workers + 1) threads = pool.workers + 1;

    atomic_store_explicit(&pool.unfinished, pieces, memory_order_relaxed);
    uint64_t common = ++pool.epoch << EPOCH_SHIFT | (uint64_t)threads << THREADS_SHIFT;
    for (int64_t thread = threads - 1; thread >= 0; thread--) {
        /* Rounded up, so that the caller, who starts first, is the one with a piece more. */
        uint64_t first = (uint32_t)(pieces * thread + threads - 1) / (uint32_t)threads;
        uint64_t end = (uint32_t)(pieces * (thread + 1) + threads - 1) / (uint32_t)threads;
        pool.shares[thread].job = *job;
        pool.shares[thread].mirror = job->is_backwards ? (int64_t)(first + end - 1) : 0;
        atomic_store_explicit(&pool.shares[thread].ticket, common | end << END_SHIFT | first, memory_order_release);
    }
    wake_sleepers();
    take_part(0, threads);
    for (int64_t spin = 1; atomic_load_explicit(&pool.unfinished, memory_order_acquire); spin++, relax()) {
        if (spin % SPINS_BETWEEN_YIELDS) continue;
        caller_is_cancelled(job->session, FUEL_PER_PIECE);
        sched_yield();
    }
}

/* A thread keeps the same scratch from loop to loop, so that it stays in that thread's cache. */
static bool reserve_scratch(msc_session *session, int64_t bytes) {
    if (session->scratch && (uint64_t)bytes <= session->scratch_stride - sizeof(scratch_label)) return true;
    if (session->scratch) msc_release(&session->context, session->scratch);
    int64_t stride = (uint64_t)bytes >> 48 ? -1 : ((bytes + (int64_t)sizeof(scratch_label)) | 255) + 1;
    session->scratch = msc_rt_alloc(&session->context, stride * session->threads, 0);
    session->scratch_stride = stride;
    for (int64_t thread = 0; session->scratch && thread < session->threads; thread++) {
        *(scratch_label *)((char *)session->scratch->data + thread * stride) = (scratch_label){session, thread == 0};
    }
    return session->scratch;
}

static inline int64_t pieces_of(const parallel_job *job) { return (job->end - job->begin - 1) / job->grain + 1; }

bool msc_run_on_own_pool(parallel_job *job, int64_t threads) {
    if (atomic_exchange_explicit(&pool.lent, true, memory_order_acquire)) return false;
    for (; pieces_of(job) > MAX_PIECES; job->begin += MAX_PIECES * job->grain) run_together(job, MAX_PIECES, threads);
    run_together(job, pieces_of(job), threads);
    atomic_store_explicit(&pool.lent, false, memory_order_release);
    return true;
}

static int32_t run_loop(msc_context *context, msc_task task, void *env, int64_t count, int64_t grain,
                        int64_t scratch_bytes, bool is_backwards) {
    msc_session *session = msc_session_of(context);
    if (count <= 0) return 0;
    if (msc_burn_fuel(context, FUEL_PER_LOOP) || !reserve_scratch(session, scratch_bytes)) return 1;
    char *scratch = (char *)session->scratch->data + sizeof(scratch_label);
    parallel_job job = {task, env, 0, count, grain > 0 ? grain : 1, scratch, session->scratch_stride, is_backwards, session};
    if (count <= grain) {
        task(env, 0, count, scratch);
    } else if (session->threads == 1 || !session->pool(&job, session->threads)) {
        /* When another context has the pool, the processors are busy anyway. */
        for (int64_t piece = 0, pieces = pieces_of(&job); piece < pieces; piece++) {
            run_piece(&job, is_backwards ? pieces - 1 - piece : piece, 0);
        }
    }
    return atomic_load_explicit(&session->is_loop_cancelled, memory_order_relaxed) &&
           atomic_exchange(&session->is_loop_cancelled, false);
}

int32_t msc_rt_parallel(msc_context *context, msc_task task, void *env, int64_t count, int64_t grain, int64_t scratch) {
    return run_loop(context, task, env, count, grain, scratch, false);
}

int32_t msc_rt_sweep(msc_context *context, msc_task task, void *env, int64_t count, int64_t grain, int64_t scratch) {
    uint64_t own = (uint64_t)1 << ((uint64_t)(uintptr_t)task * 0x9E3779B97F4A7C15u >> 58);
    return run_loop(context, task, env, count, grain, scratch, (msc_session_of(context)->directions ^= own) & own);
}
