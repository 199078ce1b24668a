/* What generated code may rely on. A function that returns int32_t gives 0, or 1 with an exception pending. */
#ifndef MSC_ABI_H
#define MSC_ABI_H

#include <stdint.h>

/* A ref, tensor or record. Generated code changes `count` inline, not atomically: a context runs one call at a time. */
typedef struct msc_block {
    int64_t count;
    void *data;
    int64_t bytes;
    int64_t pointers; /* the first `pointers` words of `data` are blocks that this one owns */
    /* Private to the runtime from here. */
    void *device;     /* its mirror in a GPU's memory, or NULL */
    uint32_t outputs; /* how much of `count` the current call's outputs hold */
    uint16_t size_class;
    uint16_t origin; /* an msc_origin */
} msc_block;

/* The runtime keeps `null`, the globals, the state and the argument blocks alive. */
typedef struct msc_context {
    msc_block *null;
    msc_block **globals;
    msc_block *state;
    const uint64_t *input; /* the next argument word; blocks among them are borrowed */
    int64_t depth_left;    /* recursive functions count this down */
    int64_t fuel;          /* loops and recursion count this down, and call msc_rt_poll when it is negative */
} msc_context;

/* An entry function or the initializer, named msc_fn_<name>. */
typedef int32_t (*msc_entry)(msc_context *);

/* A block with count 1 and null in its pointer slots. From 256 bytes on, its data is 64-aligned.
   NULL, with MemoryError pending, if there is no room or `bytes` is negative. */
msc_block *msc_rt_alloc(msc_context *, int64_t bytes, int64_t pointers);
/* For a block whose count has reached 0. */
void msc_rt_free(msc_context *, msc_block *);

/* Makes an exception pending. Each "{}" in `message` takes the next of `values`. */
void msc_rt_fail(msc_context *, const char *kind, const char *place, const char *message, const int64_t *values);
/* Makes the record (kind, message, place, payload) pending, and retains it. */
void msc_rt_raise(msc_context *, msc_block *exception);
/* Takes the pending exception; the caller owns it. */
msc_block *msc_rt_catch(msc_context *);

/* Refills `fuel`, and raises KeyboardInterrupt if the host wants the call to end. Allocations and parallel loops do
   this by themselves, so they too can fail for that reason. */
int32_t msc_rt_poll(msc_context *);

int32_t msc_rt_output(msc_context *, uint64_t word);
int32_t msc_rt_output_block(msc_context *, msc_block *); /* retains it */

/* Runs `task` once on each piece of [0, count), which are `grain` long but for the last, however many threads there
   are. `scratch` belongs to the thread and is 64-aligned. A task may call only msc_rt_poll_task. */
typedef void (*msc_task)(void *env, int64_t begin, int64_t end, void *scratch);
int32_t msc_rt_parallel(msc_context *, msc_task task, void *env, int64_t count, int64_t grain, int64_t scratch_bytes);
/* Whether the call is cancelled. The task that was given this `scratch` may then return with its work undone. */
int32_t msc_rt_poll_task(void *scratch);
/* Like msc_rt_parallel, but each thread goes through its pieces the other way from last time, starting with those in its cache. */
int32_t msc_rt_sweep(msc_context *, msc_task task, void *env, int64_t count, int64_t grain, int64_t scratch_bytes);

/* The functions that the IR's `extern` op names. Text is a block of UTF-8 of exact length. */
int32_t msc_rt_print(msc_context *, msc_block *text);
msc_block *msc_rt_format_float(msc_context *, double number, int64_t code, int64_t precision);
msc_block *msc_rt_format_float32(msc_context *, float number);
/* Both texts, of any one element type. Appending again and again to the result takes linear time in all. */
msc_block *msc_rt_append(msc_context *, msc_block *text, msc_block *tail);
double msc_rt_parse_float(msc_context *, msc_block *text);
msc_block *msc_rt_box_of_array(msc_context *, msc_block *table, msc_block *key);
msc_block *msc_rt_box_of_record(msc_context *, msc_block *table, msc_block *key);
int32_t msc_rt_switch_line(msc_context *, msc_block *table, int64_t slot);

/* A call of the host's function: begin, send the arguments as a result's words, run, and receive what it gave as an
   argument's words. */
int32_t msc_rt_begin_callback(msc_context *, int64_t key);
int32_t msc_rt_send_word(msc_context *, uint64_t word);
int32_t msc_rt_send_array(msc_context *, msc_block *);
int32_t msc_rt_run_callback(msc_context *);
uint64_t msc_rt_receive_word(msc_context *);
msc_block *msc_rt_receive_array(msc_context *);

/* For a model that uses msc.shard. An entry that all the ranks must call together starts by joining them. */
int32_t msc_rt_join_ranks(msc_context *, int64_t count, int32_t has_own_arguments);
int64_t msc_rt_own_rank(msc_context *);
int32_t msc_rt_ranks_are_threads(msc_context *);
/* The box that this rank wants of an array, from the boxes that its group holds. The request is the source line, the
   bytes in an element, the group, and an msc_side for each axis. */
msc_block *msc_rt_exchange(msc_context *, msc_block *held, msc_block *request);

#endif
