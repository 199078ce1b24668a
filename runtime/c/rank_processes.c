/* Ranks as the processes of mpiexec. A round is MPI's allgather of the notices, and then its alltoallv of the boxes. */
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "errors.h"
#include "mpi_library.h"
#include "ranks.h"
#include "session.h"
#include "strided.h"

enum { MPI_THREAD_SERIALIZED = 2, TESTS_BEFORE_NAPS = 20000, NAP_MICROSECONDS = 100 };
enum { START_SECONDS = 60, WATCHES_A_SECOND = 100 };

/* One direction of an alltoallv. Boxes that aren't contiguous in the rank's array go through a packed copy. */
typedef struct parcels {
    int *counts, *starts;
    char *packed;
    int64_t room;
} parcels;

/* A process is one rank, whatever the number of its contexts. */
static struct {
    pthread_mutex_t mutex;
    msc_team team;
    mpi_library mpi;
    int size, rank;
    pid_t process;
    msc_notice *notices;
    parcels out, in;
} world = {.mutex = PTHREAD_MUTEX_INITIALIZER};

bool msc_was_launched(void) {
    const char *manner = getenv("MSC_RANKS");
    if (manner && strcmp(manner, "threads") == 0) return false;
    return getenv("PMI_SIZE") || getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK");
}

int64_t msc_processes_here(void) {
    const char *count = getenv("MPI_LOCALNRANKS") ?: getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return count && atoi(count) > 0 ? atoi(count) : 1;
}

/* MPI's own wait spins, which is ruinous where ranks share a processor. */
static void complete(mpi_handle request) {
    int64_t status[8];
    for (int tries = 0, is_done = 0; world.mpi.Test(&request, &is_done, status), !is_done;) {
        tries < TESTS_BEFORE_NAPS ? (tries++, sched_yield()) : usleep(NAP_MICROSECONDS);
    }
}

static const msc_notice *tell_processes(msc_team *team, int64_t rank, const msc_notice *own) {
    (void)team, (void)rank;
    const mpi_library *mpi = &world.mpi;
    mpi_handle request = 0;
    pthread_mutex_lock(&world.mutex);
    mpi->Iallgather(own, sizeof *own, mpi->byte, world.notices, sizeof *own, mpi->byte, mpi->world, &request);
    complete(request);
    return world.notices;
}

/* The others are already committed to this round, so there is no other way to tell them. */
static void abort_all(const char *reason, int64_t bytes) {
    fprintf(stderr, "msc: rank %d %s to exchange %" PRId64 " bytes\n", world.rank, reason, bytes);
    world.mpi.Abort(world.mpi.world, 1);
}

static bool box_for(const msc_notice *all, int other, bool is_incoming, void *array, msc_array *box) {
    const msc_notice *own = &all[world.rank];
    if (other == world.rank) return false;
    return msc_common_box(is_incoming ? &all[other] : own, is_incoming ? own : &all[other], is_incoming, array, box);
}

/* Fills the counts and the starts, and gives the buffer that they refer to: `array` itself, if they can. */
static char *lay_out(parcels *parcels, const msc_notice *all, bool is_incoming, char *array) {
    msc_array box;
    int64_t total = 0;
    bool in_place = true;
    for (int other = 0; other < world.size; other++) {
        bool has_box = box_for(all, other, is_incoming, array, &box);
        int64_t bytes = has_box ? msc_array_size(&box) * all->item_bytes : 0;
        int64_t start = has_box ? (char *)box.data - array : 0;
        in_place &= !has_box || (msc_is_contiguous(&box) && start <= INT_MAX);
        if ((total += bytes) > INT_MAX) abort_all("is limited to 2 GiB at a time, but has", total);
        parcels->counts[other] = (int)bytes;
        parcels->starts[other] = (int)start;
    }
    if (in_place) return array;
    for (int other = 0, start = 0; other < world.size; start += parcels->counts[other++]) parcels->starts[other] = start;
    if (total > parcels->room) {
        free(parcels->packed);
        if (!(parcels->packed = malloc((size_t)(parcels->room = total)))) abort_all("has no room", total);
    }
    return parcels->packed;
}

static void move_boxes(const msc_notice *all, void *wanted) {
    const mpi_library *mpi = &world.mpi;
    const msc_notice *own = &all[world.rank];
    char *sent = lay_out(&world.out, all, false, own->held), *received = lay_out(&world.in, all, true, wanted);
    msc_array box, from;
    for (int other = 0; sent != own->held && other < world.size; other++) {
        if (box_for(all, other, false, own->held, &box)) msc_gather(sent + world.out.starts[other], &box);
    }
    mpi_handle request = 0;
    mpi->Ialltoallv(sent, world.out.counts, world.out.starts, mpi->byte, received, world.in.counts, world.in.starts,
                    mpi->byte, mpi->world, &request);
    if (msc_common_box(own, own, true, wanted, &box) && msc_common_box(own, own, false, own->held, &from)) {
        msc_copy(&box, &from);
    }
    complete(request);
    for (int other = 0; received != wanted && other < world.size; other++) {
        if (box_for(all, other, true, wanted, &box)) msc_scatter(&box, received + world.in.starts[other]);
    }
}

static void deliver_between_processes(msc_team *team, int64_t rank, const msc_notice *all, void *wanted) {
    (void)team, (void)rank;
    if (wanted) move_boxes(all, wanted);
    pthread_mutex_unlock(&world.mutex);
}

/* Answers every call that the others still make, so that it fails, until they too are on their way out. */
static void leave_world(void) {
    int is_finalized;
    if (getpid() != world.process || (world.mpi.Finalized(&is_finalized), is_finalized)) return;
    if (pthread_mutex_trylock(&world.mutex)) return; /* in the middle of a round: the launcher will stop the rest */
    pthread_mutex_unlock(&world.mutex);
    fflush(NULL);
    for (int staying = 1; staying;) {
        const msc_notice *all = tell_processes(NULL, 0, &(msc_notice){.doing = MSC_EXITING});
        staying = 0;
        for (int rank = 0; rank < world.size; rank++) staying += all[rank].doing != MSC_EXITING;
        pthread_mutex_unlock(&world.mutex);
    }
    world.mpi.Finalize();
}

static void *watch_start(void *has_started) {
    const char *given = getenv("MSC_START_SECONDS");
    int64_t seconds = given ? atoi(given) : START_SECONDS;
    for (int64_t watches = 0; !atomic_load((atomic_bool *)has_started); watches++) {
        if (seconds > 0 && watches == seconds * WATCHES_A_SECOND) {
            fprintf(stderr,
                    "msc: another process has not loaded the model in %" PRId64 " s, and may have ended; "
                    "set MSC_START_SECONDS to wait longer\n",
                    seconds);
            _exit(1);
        }
        usleep(1000000 / WATCHES_A_SECOND);
    }
    return NULL;
}

/* MPI would wait for ever for a process that has ended without starting it, and that wait can't be called off. */
static void start_mpi(void) {
    atomic_bool has_started = false;
    pthread_t watcher;
    bool is_watched = !pthread_create(&watcher, NULL, watch_start, &has_started);
    int provided;
    world.mpi.Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    atomic_store(&has_started, true);
    if (is_watched) pthread_join(watcher, NULL);
}

/* If the host has started MPI, it is also the host that ends it. */
static msc_status enter_world(msc_error *error) {
    static const msc_transport transport = {tell_processes, deliver_between_processes};
    static msc_session *no_others[] = {NULL, NULL};
    const mpi_library *mpi = &world.mpi;
    char reason[512];
    if (!msc_mpi_open(&world.mpi, reason, sizeof reason)) {
        return msc_report(error, MSC_LOAD_FAILED, "ImportError",
                          "this process was started by mpiexec, but MPI can't be opened (%s); "
                          "set MSC_MPI_LIBRARY to the path of its libmpi",
                          reason);
    }
    int was_started;
    mpi->Initialized(&was_started);
    if (!was_started) start_mpi();
    mpi->Comm_size(mpi->world, &world.size);
    mpi->Comm_rank(mpi->world, &world.rank);
    size_t size = (size_t)world.size;
    if (!(world.notices = calloc(size, sizeof(msc_notice) + 4 * sizeof(int)))) {
        return msc_report(error, MSC_OUT_OF_MEMORY, "MemoryError", "no room for the ranks");
    }
    int *numbers = (int *)(world.notices + size);
    world.out = (parcels){.counts = numbers, .starts = numbers + size};
    world.in = (parcels){.counts = numbers + 2 * size, .starts = numbers + 3 * size};
    world.team = (msc_team){&transport, 1, no_others};
    world.process = getpid();
    if (!was_started) atexit(leave_world);
    return MSC_OK;
}

msc_status msc_processes_open(msc_session *session, msc_error *error) {
    pthread_mutex_lock(&world.mutex);
    msc_status status = world.notices ? MSC_OK : enter_world(error);
    pthread_mutex_unlock(&world.mutex);
    if (status) return status;
    if (world.size != msc_the_model.ranks) {
        return msc_report(error, MSC_LOAD_FAILED, "ImportError",
                          "this model is split over %d ranks, but was started as %d process%s; "
                          "use `mpiexec -n %d`, or start it plainly for threads",
                          msc_the_model.ranks, world.size, world.size == 1 ? "" : "es", msc_the_model.ranks);
    }
    session->ranks = (msc_membership){.team = &world.team, .rank = world.rank};
    return MSC_OK;
}
