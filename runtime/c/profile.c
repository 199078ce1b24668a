/* The stopwatch that `msc bench --profile` builds into a model. */
#include <time.h>

#include "abi.h"

/* `table` holds the running line's slot, when it started, and then the nanoseconds that each line has had. */
int32_t msc_rt_switch_line(msc_context *context, msc_block *table, int64_t slot) {
    (void)context;
    int64_t *words = table->data;
    if (slot == words[0]) return 0;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    int64_t now = (int64_t)clock.tv_sec * 1000000000 + clock.tv_nsec;
    words[words[0]] += now - words[1];
    words[0] = slot;
    words[1] = now;
    return 0;
}
