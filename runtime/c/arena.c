/* Allocates, recycles and frees blocks. */
#include "arena.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cycles.h"
#include "device.h"
#include "errors.h"
#include "session.h"

enum {
    LAST_SMALL_CLASS = 16, /* classes step by 16 bytes up to here, then by a quarter of a power of two */
    ALIGNED_FROM = 256,
    OVERHEAD = sizeof(msc_link) + sizeof(msc_block),
    SHARED_FROM = 512, /* a shorter text is cheaper to copy than to share */
    LARGE = 64 << 10,
    HUGE_PAGES_FROM = 4 << 20,
    CACHE_SLACK = 16 << 20,
    CYCLE_SLACK = 16 << 20,
    CACHE_BETWEEN_CALLS = 512 << 20,
};
#define LARGEST_BLOCK ((uint64_t)1 << 56)

/* So that the address sanitizer sees each block's exact bounds and its death, which recycling would hide. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) (void)0
#endif

_Static_assert(sizeof(msc_block) == 48, "generated code knows this layout");

static inline int class_for(int64_t bytes) {
    if (bytes <= 256) return (int)((bytes + 15) >> 4);
    int power = 63 - __builtin_clzll((uint64_t)bytes - 1);
    return LAST_SMALL_CLASS + 1 + 4 * (power - 8) + (int)(((bytes - 1) >> (power - 2)) & 3);
}

static inline int64_t capacity_of(int size_class) {
    if (size_class <= LAST_SMALL_CLASS) return 16 * size_class;
    int step = size_class - LAST_SMALL_CLASS - 1;
    return (int64_t)(5 + (step & 3)) << (6 + (step >> 2));
}

static inline int64_t footprint_of(int size_class) { return OVERHEAD + capacity_of(size_class); }
static inline int64_t live_bytes_of(const msc_arena *arena) { return arena->held - arena->cached; }

/* A dead block's count is free to chain it into a list. */
static inline void push_dead(msc_block **list, msc_block *block) {
    block->count = (int64_t)(intptr_t)*list;
    *list = block;
}

static inline msc_block *pop_dead(msc_block **list) {
    msc_block *block = *list;
    *list = (msc_block *)(intptr_t)block->count;
    return block;
}

static inline msc_block *pop_cached(msc_arena *arena, int size_class) {
    arena->cached -= footprint_of(size_class);
    return pop_dead(&arena->free_lists[size_class]);
}

/* The one place where a block's memory goes back to the system. */
static void destroy_block(msc_block *block) { free(msc_link_of(block)); }

static void unlink_block(msc_arena *arena, msc_block *block) {
    msc_link *link = msc_link_of(block);
    link->previous->next = link->next;
    link->next->previous = link->previous;
    arena->held -= footprint_of(block->size_class);
}

static void trim_cache(msc_arena *arena, int64_t keep) {
    for (int size_class = MSC_SIZE_CLASSES - 1; size_class >= 0 && arena->cached > keep; size_class--) {
        while (arena->free_lists[size_class] && arena->cached > keep) {
            msc_block *block = pop_cached(arena, size_class);
            unlink_block(arena, block);
            destroy_block(block);
        }
    }
}

static void advise_huge_pages(void *data, int64_t bytes) {
#ifdef MADV_HUGEPAGE
    uintptr_t skipped = -(uintptr_t)data & 4095;
    if (bytes >= HUGE_PAGES_FROM) madvise((char *)data + skipped, (size_t)bytes - skipped, MADV_HUGEPAGE);
#else
    (void)data, (void)bytes;
#endif
}

static msc_block *new_block(msc_arena *arena, int size_class) {
    int64_t capacity = capacity_of(size_class), live = live_bytes_of(arena) + footprint_of(size_class);
    if (arena->limit && live > arena->limit) return NULL;

    /* An array that keeps growing would otherwise leave a dead block in every class that it passes. */
    int64_t peak = live > arena->peak ? live : arena->peak, ceiling = peak + peak / 2 + CACHE_SLACK;
    trim_cache(arena, (arena->limit && arena->limit < ceiling ? arena->limit : ceiling) - live);

    uintptr_t alignment = capacity >= ALIGNED_FROM ? 64 : 16;
    size_t size = OVERHEAD + (size_t)capacity + alignment - 16;
    msc_link *link = malloc(size);
    if (!link) {
        trim_cache(arena, 0);
        if (!(link = malloc(size))) return NULL;
    }
    *link = (msc_link){&arena->all, arena->all.next};
    link->next->previous = arena->all.next = link;
    arena->held += footprint_of(size_class);
    arena->peak = peak;
    arena->allocations++;

    msc_block *block = (msc_block *)(link + 1);
    char *data = (char *)(block + 1);
    *block = (msc_block){.data = data + (-(uintptr_t)data & (alignment - 1)), .size_class = (uint16_t)size_class};
    advise_huge_pages(block->data, capacity);
    ASAN_POISON_MEMORY_REGION(block->data, capacity);
    return block;
}

static __attribute__((noinline)) msc_block *find_block(msc_arena *arena, int size_class) {
    /* A somewhat larger block whose pages are already mapped is much cheaper than a new one. */
    if (capacity_of(size_class) >= LARGE) {
        for (int larger = size_class + 1; larger <= size_class + 3 && larger < MSC_SIZE_CLASSES; larger++) {
            if (arena->free_lists[larger]) return pop_cached(arena, larger);
        }
    }
    return new_block(arena, size_class);
}

static inline msc_block *take_block(msc_arena *arena, int64_t bytes) {
    if ((uint64_t)bytes > LARGEST_BLOCK) return NULL;
    int size_class = class_for(bytes);
    msc_block *block = arena->free_lists[size_class] ? pop_cached(arena, size_class) : find_block(arena, size_class);
    if (!block) return NULL;
    ASAN_UNPOISON_MEMORY_REGION(block->data, bytes);
    block->count = 1;
    block->bytes = bytes;
    block->pointers = 0;
    return block;
}

msc_block *msc_arena_take(msc_arena *arena, int64_t bytes) { return take_block(arena, bytes); }

static void collect(msc_arena *arena) {
    msc_session *session = (msc_session *)((char *)arena - offsetof(msc_session, arena));
    msc_free_cycles(&session->context, arena);
    arena->survivors = live_bytes_of(arena);
}

/* Dead cycles are looked for when memory has doubled, and before giving up. */
static __attribute__((noinline)) msc_block *take_uncached(msc_arena *arena, int64_t bytes) {
    if (live_bytes_of(arena) > 2 * arena->survivors + CYCLE_SLACK) collect(arena);
    msc_block *block = take_block(arena, bytes);
    if (block) return block;
    collect(arena);
    return take_block(arena, bytes);
}

msc_block *msc_rt_alloc(msc_context *context, int64_t bytes, int64_t pointers) {
    if (msc_burn_fuel(context, 16 + (int64_t)((uint64_t)bytes >> 6))) return NULL;
    msc_arena *arena = &msc_session_of(context)->arena;
    bool is_cached = (uint64_t)bytes <= LARGEST_BLOCK && arena->free_lists[class_for(bytes)];
    msc_block *block = is_cached ? take_block(arena, bytes) : take_uncached(arena, bytes);
    if (!block) {
        msc_fail_for_memory(msc_session_of(context), bytes);
        return NULL;
    }
    block->pointers = pointers;
    msc_block **slots = block->data, *null = context->null;
    for (int64_t slot = 0; slot < pointers; slot++) slots[slot] = null;
    return block;
}

/* A borrowed block has room for one word of its own, where it keeps the copy that it may adopt. */
static inline msc_block **own_word(msc_block *block) { return (msc_block **)(block + 1); }

/* The one place where a block dies. */
void msc_rt_free(msc_context *context, msc_block *first) {
    msc_arena *arena = &msc_session_of(context)->arena;
    msc_block *dying = NULL;
    push_dead(&dying, first);
    while (dying) {
        msc_block *block = pop_dead(&dying), **children = block->data;
        for (int64_t slot = 0; slot < block->pointers; slot++) {
            if (--children[slot]->count == 0) push_dead(&dying, children[slot]);
        }
        block->pointers = 0;
        if (block->device) msc_device_drop(msc_session_of(context), block);
        if (block->origin != MSC_POOLED) {
            msc_block *store = *own_word(block);
            if (block->origin == MSC_ADOPTED && --store->count == 0) push_dead(&dying, store);
            block->origin = MSC_POOLED;
            block->data = own_word(block);
        }
        ASAN_POISON_MEMORY_REGION(block->data, capacity_of(block->size_class));
        push_dead(&arena->free_lists[block->size_class], block);
        arena->cached += footprint_of(block->size_class);
    }
}

msc_block *msc_arena_borrow(msc_arena *arena, void *data, int64_t bytes) {
    msc_block *block = take_block(arena, sizeof(msc_block *));
    if (!block) return NULL;
    block->origin = MSC_BORROWED;
    block->data = data;
    block->bytes = bytes;
    return block;
}

bool msc_arena_adopt(msc_arena *arena, msc_block *block) {
    /* The limit is waived, because the state that refers to this block cannot be undone. */
    int64_t limit = arena->limit;
    arena->limit = 0;
    msc_block *copy = take_block(arena, block->bytes);
    arena->limit = limit;
    if (!copy) return false;
    block->data = memcpy(copy->data, block->data, (size_t)block->bytes);
    block->origin = MSC_ADOPTED;
    *own_word(block) = copy;
    return true;
}

/* The block behind `text` with room after it for `extra` bytes that no other text uses, counted once more. */
static msc_block *store_with_room(msc_context *context, msc_block *text, int64_t extra) {
    msc_block *store = text->origin == MSC_ADOPTED ? *own_word(text) : NULL;
    if (store && store->bytes == text->bytes && text->bytes + extra <= capacity_of(store->size_class)) {
        store->count++;
        return store;
    }
    store = msc_rt_alloc(context, text->bytes + extra + (text->bytes >= SHARED_FROM ? text->bytes / 2 : 0), 0);
    if (store) memcpy(store->data, text->data, (size_t)text->bytes);
    return store;
}

msc_block *msc_rt_append(msc_context *context, msc_block *text, msc_block *tail) {
    msc_block *store = store_with_room(context, text, tail->bytes);
    if (!store) return NULL;
    memcpy((char *)store->data + text->bytes, tail->data, (size_t)tail->bytes);
    store->bytes = text->bytes + tail->bytes;
    if (text->bytes < SHARED_FROM) return store;
    msc_block *longer = msc_rt_alloc(context, sizeof store, 0);
    if (!longer) {
        msc_release(context, store);
        return NULL;
    }
    longer->origin = MSC_ADOPTED;
    longer->data = store->data;
    longer->bytes = store->bytes;
    *own_word(longer) = store;
    return longer;
}

void msc_arena_hand_over(msc_arena *arena, msc_block *block) {
    unlink_block(arena, block);
    block->origin = MSC_HANDED_OVER;
}

void msc_release_owner(void *owner) {
    msc_block *block = owner;
    if (block && __atomic_sub_fetch(&block->count, 1, __ATOMIC_ACQ_REL) == 0) destroy_block(block);
}

void msc_arena_open(msc_arena *arena) { *arena = (msc_arena){.all = {&arena->all, &arena->all}}; }

void msc_arena_set_limit(msc_arena *arena, int64_t limit) {
    arena->limit = limit;
    if (limit) trim_cache(arena, 0); /* cached blocks are handed out without a look at the limit */
}

void msc_arena_settle(msc_arena *arena) {
    /* A search visits all that is held, so it waits until a fair part of that may be garbage. */
    int64_t growth = live_bytes_of(arena) - arena->survivors;
    if (growth < 0) arena->survivors += growth;
    if (growth > arena->held / 8) collect(arena);
    trim_cache(arena, CACHE_BETWEEN_CALLS);
}

void msc_arena_close(msc_arena *arena) {
    for (msc_link *link = arena->all.next, *next; link != &arena->all; link = next) {
        next = link->next;
        destroy_block((msc_block *)(link + 1));
    }
}
