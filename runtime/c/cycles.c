/* Trial deletion: what is left of a count without the references from other blocks comes from outside, so no roots
   need be known. Only blocks with pointers take part, and a dead block has none. */
#include "cycles.h"

static inline msc_block *block_after(msc_link *link) { return (msc_block *)(link + 1); }

static void move_to_end(msc_link *list, msc_link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    *link = (msc_link){list->previous, list};
    link->previous->next = list->previous = link;
}

static void count_children(msc_block *block, int64_t change) {
    msc_block **children = block->data;
    for (int64_t slot = 0; slot < block->pointers; slot++) {
        if (children[slot]->pointers) children[slot]->count += change;
    }
}

/* Moves the garbage from one list to the other. Its own references are left uncounted. */
static void separate_garbage(msc_link *all, msc_link *garbage) {
    for (msc_link *link = all->next; link != all; link = link->next) count_children(block_after(link), -1);
    for (msc_link *link = all->next, *next; link != all; link = next) {
        next = link->next;
        if (block_after(link)->pointers && block_after(link)->count == 0) move_to_end(garbage, link);
    }
    /* What a living block refers to comes back to the end of the list, where this loop meets it in turn. */
    for (msc_link *link = all->next; link != all; link = link->next) {
        msc_block *block = block_after(link), **children = block->data;
        for (int64_t slot = 0; slot < block->pointers; slot++) {
            if (children[slot]->pointers && children[slot]->count++ == 0) move_to_end(all, msc_link_of(children[slot]));
        }
    }
}

void msc_free_cycles(msc_context *context, msc_arena *arena) {
    msc_link garbage = {&garbage, &garbage};
    separate_garbage(&arena->all, &garbage);
    /* An extra count keeps each block whole until all have let go of their children. */
    for (msc_link *link = garbage.next; link != &garbage; link = link->next) {
        count_children(block_after(link), 1);
        block_after(link)->count++;
    }
    for (msc_link *link = garbage.next; link != &garbage; link = link->next) {
        msc_block *block = block_after(link), **children = block->data;
        while (block->pointers) msc_release(context, children[--block->pointers]);
    }
    while (garbage.next != &garbage) {
        msc_link *link = garbage.next;
        move_to_end(&arena->all, link);
        msc_release(context, block_after(link));
    }
}
