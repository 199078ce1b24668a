/* Moves a global between the whole array and the ranks' shares, as an exchange in which one side has it all. */
#include "shares.h"

#include <stdlib.h>

#include "errors.h"
#include "strided.h"

enum { SHARES_SIDES, SHARES_ITEM_BYTES, SHARES_ROWS };

/* That of a rank which holds its share, and wants the whole. */
static msc_notice notice_of(const msc_session *session, const msc_global *global) {
    int64_t sides = global->shares[SHARES_SIDES];
    const int64_t *row = global->shares + SHARES_ROWS + session->ranks.rank * (1 + 3 * sides);
    msc_notice notice = {MSC_EXCHANGING, 0, global->shares[SHARES_ITEM_BYTES], *row++, .side_count = sides};
    for (int64_t at = 0; at < sides; at++, row += 3) notice.sides[at] = (msc_side){row[0], row[1], row[2], 0, row[0]};
    return notice;
}

int64_t msc_share_bytes(const msc_session *session, const msc_global *global) {
    if (!global->shares) return global->bytes;
    msc_notice own = notice_of(session, global);
    msc_array box;
    return msc_common_box(&own, &own, false, &own, &box) ? msc_array_size(&box) * own.item_bytes : 0;
}

void msc_share_take(const msc_session *session, const msc_global *global, void *share, const void *whole) {
    if (!global->shares) return (void)memmove(share, whole, (size_t)global->bytes);
    msc_notice own = notice_of(session, global);
    msc_array box;
    if (msc_common_box(&own, &own, true, (void *)whole, &box)) msc_gather(share, &box);
}

void msc_shares_set(msc_session *session, int32_t index, const void *whole) {
    const msc_global *global = &session->level->globals[index];
    msc_share_take(session, global, session->context.globals[index]->data, whole);
    MSC_EACH_OTHER_RANK(session, other) msc_share_take(other, global, other->context.globals[index]->data, whole);
}

static void put_share(const msc_session *session, int32_t index, void *whole) {
    msc_notice own = notice_of(session, &session->level->globals[index]);
    msc_array box;
    if (msc_common_box(&own, &own, true, whole, &box)) msc_scatter(&box, session->context.globals[index]->data);
}

static msc_status gather_from_processes(msc_session *session, int32_t index, void *whole, msc_error *error) {
    msc_notice own = notice_of(session, &session->level->globals[index]);
    own.held = session->context.globals[index]->data;
    own.doing = MSC_READING;
    own.subject = (uint64_t)index;
    if (!msc_ranks_meet(session, &own, whole)) return MSC_OK;
    session->ranks.has_parted = false;
    msc_status status = msc_report_pending(session, error);
    msc_call_end(session, NULL);
    free(whole);
    return status;
}

msc_status msc_whole_open(msc_session *session, int32_t index, bool filled, void **whole, msc_error *error) {
    const msc_global *global = &session->level->globals[index];
    *whole = global->shares ? malloc((size_t)global->bytes + 1) : session->context.globals[index]->data;
    if (!global->shares) return MSC_OK;
    if (!*whole) return msc_report(error, MSC_OUT_OF_MEMORY, "MemoryError", "no room for the whole of a parameter");
    if (!filled) return MSC_OK;
    if (session->ranks.team->hosted == 1) return gather_from_processes(session, index, *whole, error);
    put_share(session, index, *whole);
    MSC_EACH_OTHER_RANK(session, other) put_share(other, index, *whole);
    return MSC_OK;
}

void msc_whole_close(msc_session *session, int32_t index, void *whole) {
    if (session->level->globals[index].shares) free(whole);
}
