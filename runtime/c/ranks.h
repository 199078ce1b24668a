/* The ranks of a model that uses msc.shard. Each is a context of its own, and all of them make every call together.

   They meet in rounds, in which each tells all the others what it is doing. So ranks that have parted ways, or whose
   partner has failed, find that out instead of waiting. */
#ifndef MSC_RANKS_H
#define MSC_RANKS_H

#include "model.h"

struct msc_session;

enum { MSC_MAX_SIDES = 12 };

typedef enum msc_doing { MSC_JOINING, MSC_EXCHANGING, MSC_READING, MSC_RETURNING, MSC_FAILING, MSC_EXITING } msc_doing;

/* One axis of the grid of an exchange. */
typedef struct msc_side {
    int64_t size, held_from, held_to, wanted_from, wanted_to;
} msc_side;

typedef struct msc_notice {
    int64_t doing;
    uint64_t subject; /* what must be the same for all: a digest of the call, or the line of an exchange */
    int64_t item_bytes, group, side_count;
    void *held; /* of use only between threads */
    union {
        msc_side sides[MSC_MAX_SIDES];
        char reason[MSC_MAX_SIDES * sizeof(msc_side)];
    };
} msc_notice;

typedef struct msc_team msc_team;

/* How the ranks reach each other. A round is `tell` and then `deliver`, which has no `wanted` if nothing is to move. */
typedef struct msc_transport {
    const msc_notice *(*tell)(msc_team *, int64_t rank, const msc_notice *);
    void (*deliver)(msc_team *, int64_t rank, const msc_notice *all, void *wanted);
} msc_transport;

struct msc_team {
    const msc_transport *transport;
    int64_t hosted;                /* how many ranks are in this process: all of them, or one */
    struct msc_session **sessions; /* theirs, starting with the one that the host calls */
};

typedef struct msc_membership {
    msc_team *team; /* NULL for a model that isn't split */
    int64_t rank;
    bool has_joined; /* the others expect to hear how the current call ends */
    bool has_parted; /* a round of the current call has failed, for every rank, so there will be no more */
} msc_membership;

/* Gives the context its rank: under mpiexec that of the process, and otherwise the first, with the others beside it. */
msc_status msc_ranks_open(struct msc_session *, const msc_options *, msc_error *);
void msc_ranks_close(struct msc_session *);
/* The threads of one rank, given those of its process, or 0 for the default. */
int64_t msc_rank_threads(const struct msc_session *, int64_t threads);
/* Runs the current call, whose arguments have their blocks, on every rank of this process. Whether it has raised. */
int32_t msc_ranks_run(struct msc_session *, msc_entry);
/* Runs it on this rank alone, and agrees with the others on how it has ended. */
int32_t msc_rank_run(struct msc_session *, msc_entry);

/* One round. Whether it has failed, with an exception pending; one that was pending already stays. */
bool msc_ranks_meet(struct msc_session *, const msc_notice *own, void *wanted);

/* The elements that `holder` has and `wanter` wants, as a view of either's buffer. False if there are none. */
bool msc_common_box(const msc_notice *holder, const msc_notice *wanter, bool in_wanted, void *buffer, msc_array *);

/* rank_threads.c */
msc_status msc_threads_open(struct msc_session *, const msc_options *, msc_error *);
void msc_threads_close(msc_team *);
int32_t msc_threads_run(struct msc_session *, msc_entry);
/* Starts the other ranks on the current call, unless they are running. Whether it has raised. */
int32_t msc_threads_start(struct msc_session *);
void msc_threads_cancel(msc_team *);

/* rank_processes.c */
bool msc_was_launched(void);
msc_status msc_processes_open(struct msc_session *, msc_error *);
/* How many of the launcher's processes are on this machine. */
int64_t msc_processes_here(void);

/* session.c: a context for another rank of `first`'s team. */
msc_status msc_session_open_rank(const msc_options *, const struct msc_session *first, msc_membership,
                                 struct msc_session **opened, msc_error *);

/* The ranks beside a context that the host calls. */
#define MSC_EACH_OTHER_RANK(session, other)                                                                   \
    for (struct msc_session *other, **other##_at = (session)->ranks.team ? (session)->ranks.team->sessions : NULL; \
         other##_at && *(session)->ranks.team->sessions == (session) && (other = *++other##_at);)

#endif
