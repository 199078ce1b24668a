/* Frees the blocks that only keep each other alive. */
#ifndef MSC_CYCLES_H
#define MSC_CYCLES_H

#include "arena.h"

/* Takes time in proportion to all the blocks of the arena. Every count must be true, as it is at any allocation. */
void msc_free_cycles(msc_context *, msc_arena *);

#endif
