/* A context's memory: counted blocks, recycled through one free list for each size class. */
#ifndef MSC_ARENA_H
#define MSC_ARENA_H

#include "abi.h"
#include "msc.h"

typedef enum msc_origin {
    MSC_POOLED,     /* its data follows it, in one allocation of the arena's */
    MSC_BORROWED,   /* its data is the caller's array */
    MSC_ADOPTED,    /* its data starts another block, which it counts: an argument's copy, or a growing text */
    MSC_PERMANENT,  /* lives as long as the context, whatever its count */
    MSC_HANDED_OVER /* belongs to results, which count it atomically */
} msc_origin;

enum { MSC_SIZE_CLASSES = 17 + 4 * 48 };
#define MSC_PERMANENT_COUNT (INT64_MAX / 2)

/* Precedes every block, so that the arena can find them all. */
typedef struct msc_link {
    struct msc_link *previous, *next;
} msc_link;

static inline msc_link *msc_link_of(msc_block *block) { return (msc_link *)block - 1; }

typedef struct msc_arena {
    int64_t held, cached; /* bytes taken from the system, and the part of them on the free lists */
    int64_t peak, limit, allocations;
    int64_t survivors; /* at most the bytes that were live after the last search for cycles */
    msc_link all;
    msc_block *free_lists[MSC_SIZE_CLASSES];
} msc_arena;

void msc_arena_open(msc_arena *);
void msc_arena_close(msc_arena *);
/* A block with count 1 and no pointers, or NULL. */
msc_block *msc_arena_take(msc_arena *, int64_t bytes);
/* 0 means no limit. */
void msc_arena_set_limit(msc_arena *, int64_t limit);
/* Bounds what is kept for the next call, in the cache and in dead cycles. */
void msc_arena_settle(msc_arena *);

/* A block over the caller's data, or NULL. */
msc_block *msc_arena_borrow(msc_arena *, void *data, int64_t bytes);
/* Gives a borrowed block its own copy of the data. */
bool msc_arena_adopt(msc_arena *, msc_block *);

/* Takes a pooled block out of the arena, so that it can outlive the context. */
void msc_arena_hand_over(msc_arena *, msc_block *);
/* Drops one count of a block that was handed over. Any thread may call it. */
void msc_release_owner(void *block);

static inline void msc_release(msc_context *context, msc_block *block) {
    if (--block->count == 0) msc_rt_free(context, block);
}

#endif
