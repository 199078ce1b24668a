/* What ranks do together, over either transport: start a call, exchange boxes of an array, and end the call. */
#include "ranks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "device.h"
#include "errors.h"
#include "machine.h"
#include "session.h"

msc_status msc_ranks_open(msc_session *session, const msc_options *options, msc_error *error) {
    if (msc_the_model.ranks <= 1) return MSC_OK;
    return msc_was_launched() ? msc_processes_open(session, error) : msc_threads_open(session, options, error);
}

void msc_ranks_close(msc_session *session) {
    msc_team *team = session->ranks.team;
    if (team && team->hosted > 1 && *team->sessions == session) msc_threads_close(team);
}

int64_t msc_rank_threads(const msc_session *session, int64_t threads) {
    const msc_team *team = session->ranks.team;
    int64_t sharing = team ? team->hosted : 1;
    if (team && team->hosted == 1 && !threads && !getenv("MSC_NUM_THREADS")) sharing = msc_processes_here();
    return (threads ? threads : msc_default_threads()) / sharing ?: 1;
}

int32_t msc_ranks_run(msc_session *session, msc_entry entry) {
    if (!session->ranks.team) return msc_device_run(session, entry);
    return session->ranks.team->hosted > 1 ? msc_threads_run(session, entry) : msc_rank_run(session, entry);
}

/* A group is named after its first rank, and only its members need agree on the sizes. */
static bool agrees_with_others(const msc_notice *all, const msc_notice *own) {
    const msc_notice *first = &all[own->group];
    bool same = own->doing == all->doing && own->subject == all->subject && own->item_bytes == first->item_bytes &&
                own->side_count == first->side_count;
    for (int64_t at = 0; same && at < own->side_count; at++) same = own->sides[at].size == first->sides[at].size;
    return same;
}

static const char *spell_doing(const msc_notice *notice, char *text, size_t room) {
    if (notice->doing == MSC_READING) return "is reading a parameter that is split";
    if (notice->doing != MSC_EXCHANGING) return notice->doing == MSC_JOINING ? "has begun another call" : "has returned";
    snprintf(text, room, "is at a collective on line %" PRIu64, notice->subject);
    return text;
}

/* Every rank reads the same notices, and so comes to the same verdict. False, with the reason, if they can't go on. */
static bool are_in_step(const msc_notice *all, char *reason, size_t room) {
    int64_t stopped = -1, odd = -1;
    for (int64_t rank = msc_the_model.ranks - 1; rank >= 0; rank--) {
        if (all[rank].doing == MSC_FAILING || all[rank].doing == MSC_EXITING) stopped = rank;
        if (!agrees_with_others(all, &all[rank])) odd = rank;
    }
    char first[64], second[64];
    if (stopped >= 0 && all[stopped].doing == MSC_FAILING) {
        snprintf(reason, room, "rank %" PRId64 " raised %s", stopped, all[stopped].reason);
    } else if (stopped >= 0) {
        snprintf(reason, room, "rank %" PRId64 " has exited without making this call", stopped);
    } else if (odd >= 0 && all->doing == MSC_JOINING && all[odd].doing == MSC_JOINING) {
        snprintf(reason, room, "ranks 0 and %" PRId64 " differ in the export that they call or in its arguments", odd);
    } else if (odd >= 0 && all->doing == all[odd].doing && all->subject == all[odd].subject) {
        snprintf(reason, room, "the ranks differ in the size of an array on line %" PRIu64, all->subject);
    } else if (odd >= 0) {
        snprintf(reason, room, "the ranks have taken different branches: rank 0 %s, but rank %" PRId64 " %s",
                 spell_doing(all, first, sizeof first), odd, spell_doing(&all[odd], second, sizeof second));
    }
    return stopped < 0 && odd < 0;
}

bool msc_ranks_meet(msc_session *session, const msc_notice *own, void *wanted) {
    msc_membership *ranks = &session->ranks;
    char reason[sizeof own->reason + 128] = "the ranks have already parted in this call";
    if (!ranks->has_parted) {
        const msc_notice *all = ranks->team->transport->tell(ranks->team, ranks->rank, own);
        ranks->has_parted = !are_in_step(all, reason, sizeof reason);
        ranks->team->transport->deliver(ranks->team, ranks->rank, all, ranks->has_parted ? NULL : wanted);
    }
    if (ranks->has_parted && !session->pending) msc_rt_fail(&session->context, "RuntimeError", "", reason, NULL);
    return ranks->has_parted;
}

int32_t msc_rank_run(msc_session *session, msc_entry entry) {
    int32_t raised = entry(&session->context);
    if (session->ranks.has_joined) {
        msc_notice own = {.doing = raised ? MSC_FAILING : MSC_RETURNING};
        msc_error error;
        if (raised) {
            msc_report_pending(session, &error);
            snprintf(own.reason, sizeof own.reason, "%.*s%s%.100s: %.300s", (int)strcspn(error.kind, " "), error.kind,
                     *error.place ? " at " : "", error.place, error.message);
        }
        raised = msc_ranks_meet(session, &own, NULL);
    }
    session->ranks.has_joined = session->ranks.has_parted = false;
    return raised;
}

static uint64_t mixed(uint64_t digest, uint64_t word) {
    digest = (digest ^ word) * 0x9E3779B97F4A7C15u;
    return digest ^ digest >> 32;
}

static uint64_t with_bytes(uint64_t digest, const char *bytes, size_t size) {
    uint64_t lanes[4] = {1, 2, 3, 4}, words[4] = {0};
    for (; size >= sizeof words; size -= sizeof words, bytes += sizeof words) {
        memcpy(words, bytes, sizeof words);
        for (int lane = 0; lane < 4; lane++) lanes[lane] = mixed(lanes[lane], words[lane]);
    }
    memcpy(words, bytes, size);
    for (int lane = 0; lane < 4; lane++) digest = mixed(mixed(digest, lanes[lane]), words[lane]);
    return digest;
}

/* Of the values of the arguments: not of where they lie, nor of whether the caller's array was contiguous. */
static uint64_t with_arguments(uint64_t digest, const msc_session *session) {
    const msc_call *call = &session->call;
    const msc_argument *next = call->arguments.items, *end = next + call->arguments.count;
    for (int64_t at = 0; at < call->inputs.count; at++) {
        if (next == end || next->word != at) {
            if (!msc_closure_at(session, at)) digest = mixed(digest, ((const uint64_t *)call->inputs.items)[at]);
            continue;
        }
        digest = with_bytes(digest, next->block->data, (size_t)next->block->bytes);
        digest = with_bytes(digest, (const char *)next->array.shape, sizeof(int64_t) * (size_t)next->array.rank);
        if (next->type->kind == MSC_KIND_ARRAY) at += next->array.rank + 1;
        next++;
    }
    return digest;
}

int32_t msc_rt_join_ranks(msc_context *context, int64_t count, int32_t has_own_arguments) {
    msc_session *session = msc_session_of(context);
    bool are_threads = session->ranks.team->hosted == count;
    if (are_threads && session->ranks.rank == 0 && msc_threads_start(session)) return 1;
    session->ranks.has_joined = true;
    if (are_threads) return 0;
    const char *name = session->call.export->name;
    msc_notice own = {.doing = MSC_JOINING, .subject = with_bytes(0, name, strlen(name))};
    if (!has_own_arguments) own.subject = with_arguments(own.subject, session);
    return msc_ranks_meet(session, &own, NULL);
}

int64_t msc_rt_own_rank(msc_context *context) { return msc_session_of(context)->ranks.rank; }

int32_t msc_rt_ranks_are_threads(msc_context *context) { return msc_session_of(context)->ranks.team->hosted > 1; }

msc_block *msc_rt_exchange(msc_context *context, msc_block *held, msc_block *request) {
    enum { LINE, ITEM_BYTES, GROUP, SIDES };
    const int64_t *words = request->data;
    if (held == context->null) return msc_rt_alloc(context, 0, 0); /* a variable that is unset, on every rank */
    size_t side_bytes = (size_t)request->bytes - SIDES * sizeof *words;
    msc_notice own = {MSC_EXCHANGING, (uint64_t)words[LINE], words[ITEM_BYTES], words[GROUP], .held = held->data};
    if (side_bytes > sizeof own.sides) {
        return msc_rt_fail(context, "ValueError", "", "an array is split along too many axes", NULL), NULL;
    }
    memcpy(own.sides, words + SIDES, side_bytes);
    own.side_count = (int64_t)(side_bytes / sizeof(msc_side));
    int64_t bytes = own.item_bytes;
    for (int64_t at = 0; at < own.side_count; at++) bytes *= own.sides[at].wanted_to - own.sides[at].wanted_from;
    msc_block *wanted = msc_rt_alloc(context, bytes, 0);
    if (!wanted || !msc_ranks_meet(msc_session_of(context), &own, wanted->data)) return wanted;
    msc_release(context, wanted);
    return NULL;
}

bool msc_common_box(const msc_notice *holder, const msc_notice *wanter, bool in_wanted, void *buffer, msc_array *box) {
    static const msc_dtype by_bytes[] = {[1] = MSC_U8, [2] = MSC_U16, [4] = MSC_U32, [8] = MSC_U64, [16] = MSC_C128};
    if (holder->group != wanter->group) return false;
    int64_t stride = holder->item_bytes, offset = 0;
    for (int64_t at = holder->side_count - 1; at >= 0; at--) {
        const msc_side *has = &holder->sides[at], *wants = &wanter->sides[at];
        int64_t from = has->held_from > wants->wanted_from ? has->held_from : wants->wanted_from;
        int64_t to = has->held_to < wants->wanted_to ? has->held_to : wants->wanted_to;
        if (to <= from) return false;
        box->shape[at] = to - from;
        box->strides[at] = stride;
        offset += stride * (from - (in_wanted ? wants->wanted_from : has->held_from));
        stride *= in_wanted ? wants->wanted_to - wants->wanted_from : has->held_to - has->held_from;
    }
    box->data = (char *)buffer + offset;
    box->dtype = by_bytes[holder->item_bytes];
    box->rank = (int32_t)holder->side_count;
    return true;
}
