/* A table from the identity of a block to a box: a record whose one slot holds that block's derivative.

   The table is a record of two slots: its entries, which are pairs of a key and its box, and how many are in use.
   It holds its keys, so that no other block can take the address of one. */
#include <string.h>

#include "abi.h"

typedef struct {
    msc_block *key, *box;
} box_entry;

typedef struct {
    msc_block *entries;
    int64_t used;
} box_table;

static int64_t box_capacity(const box_table *table) { return table->entries->pointers / 2; }

/* The entry of `key`, or the free one where it belongs. */
static box_entry *box_find(const msc_context *context, const msc_block *entries, const msc_block *key) {
    uint64_t mask = (uint64_t)entries->pointers / 2 - 1, at = (uint64_t)(uintptr_t)key * 0x9E3779B97F4A7C15u >> 32;
    box_entry *all = entries->data;
    while (all[at & mask].box != context->null && all[at & mask].key != key) at++;
    return &all[at & mask];
}

static int box_is_wanted(const msc_context *context, const box_entry *entry) {
    return entry->box != context->null && entry->key->count > 1;
}

/* Leaves out the keys that nothing else holds, so that forward mode needs no more memory than its function. */
static int32_t box_rebuild(msc_context *context, box_table *table) {
    msc_block *old = table->entries;
    box_entry *all = old->data;
    int64_t wanted = 0, capacity = 8;
    for (int64_t at = 0; at < box_capacity(table); at++) wanted += box_is_wanted(context, &all[at]);
    while (capacity < 4 * wanted) capacity *= 2;
    msc_block *entries = msc_rt_alloc(context, capacity * (int64_t)sizeof(box_entry), 2 * capacity);
    if (!entries) return 1;
    for (int64_t at = 0; at < box_capacity(table); at++) {
        if (!box_is_wanted(context, &all[at])) continue;
        box_entry *moved = box_find(context, entries, all[at].key), vacant = *moved;
        *moved = all[at];
        all[at] = vacant;
    }
    *table = (box_table){entries, wanted};
    if (--old->count == 0) msc_rt_free(context, old);
    return 0;
}

/* A box that is new, or has been emptied, gets `bytes` of zeros. */
static msc_block *box_of(msc_context *context, msc_block *record, msc_block *key, int64_t bytes) {
    box_table *table = record->data;
    if (2 * table->used >= box_capacity(table) && box_rebuild(context, table)) return 0;
    box_entry *entry = box_find(context, table->entries, key);
    if (entry->box == context->null) {
        msc_block *box = msc_rt_alloc(context, sizeof(msc_block *), 1);
        if (!box) return 0;
        *entry = (box_entry){key, box};
        key->count++;
        table->used++;
    }
    msc_block **slot = entry->box->data;
    if (*slot == context->null) {
        msc_block *zeros = msc_rt_alloc(context, bytes, 0);
        if (!zeros) return 0;
        memset(zeros->data, 0, (size_t)bytes);
        *slot = zeros;
    }
    entry->box->count++;
    return entry->box;
}

msc_block *msc_rt_box_of_array(msc_context *context, msc_block *table, msc_block *key) {
    return box_of(context, table, key, key->bytes);
}

msc_block *msc_rt_box_of_record(msc_context *context, msc_block *table, msc_block *key) {
    return box_of(context, table, key, 2 * key->bytes);
}
