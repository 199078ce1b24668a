/* Writable globals as the host sees them, whole, and as the ranks hold them: each all of one, or a box of it. */
#ifndef MSC_SHARES_H
#define MSC_SHARES_H

#include "session.h"

int64_t msc_share_bytes(const msc_session *, const msc_global *);
/* Copies this rank's share out of the whole array. */
void msc_share_take(const msc_session *, const msc_global *, void *share, const void *whole);
/* Gives every rank of this process its share. */
void msc_shares_set(msc_session *, int32_t global, const void *whole);

/* Room for the whole array, which is the context's own unless that is a share. To have one that is split `filled`
   under mpiexec, every process must ask. */
msc_status msc_whole_open(msc_session *, int32_t global, bool filled, void **whole, msc_error *);
void msc_whole_close(msc_session *, int32_t global, void *whole);

#endif
