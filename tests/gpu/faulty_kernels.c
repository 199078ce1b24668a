/* Small kernels, right and wrong, for the emulator to judge. Each takes one buffer of 64 written words. */
#include "cuda/emulator/memory.c"
#include "cuda/emulator/stand_in.c"
#include "cuda/emulator/streams.c"
#include "cuda/emulator/tensor_cores.c"
#include "cuda/emulator/threads.c"

#define KERNEL(name) static void name(void **arguments)
#define BUFFER (*(int32_t **)arguments[0])
#define SHARED ((int32_t *)msc_rt_emulated_shared())
#define THREAD msc_rt_emulated_position(MSC_TID_X)
#define BLOCK msc_rt_emulated_position(MSC_CTAID_X)
#define GET(address) (*(int32_t *)msc_rt_emulated_read(address, 4, 4))
#define PUT(address, value) (*(int32_t *)msc_rt_emulated_write(address, 4, 4) = (value))
#define ADD(address, value) (*(int32_t *)msc_rt_emulated_combine(address, 4, 4) += (value))
#define BLOCK_BARRIER() msc_rt_emulated_block_barrier(__COUNTER__)
#define WARP_BARRIER() msc_rt_emulated_warp_barrier(__COUNTER__)
#define SHUFFLE(value, distance) msc_rt_emulated_shuffle(__COUNTER__, value, distance)

KERNEL(reverses) {
    int32_t own, read = GET(BUFFER + THREAD);
    PUT(&own, SHUFFLE(read, 31));
    PUT(SHARED + (THREAD ^ 1), GET(&own));
    WARP_BARRIER();
    PUT(BUFFER + THREAD, GET(SHARED + THREAD));
    BLOCK_BARRIER();
    PUT(BUFFER + (THREAD ^ 32), GET(SHARED + (THREAD ^ 1)));
}

static int32_t on_host;

KERNEL(writes_past_the_end) { PUT(BUFFER + THREAD + 1, 0); }
KERNEL(reads_before_the_start) { GET(BUFFER - 1); }
KERNEL(leaves_shared_memory) { PUT(SHARED + 64, 0); }
KERNEL(reads_the_host) { GET(&on_host); }
KERNEL(is_misaligned) { msc_rt_emulated_read(BUFFER + 1, 16, 16); }
KERNEL(is_misaligned_in_shared) { msc_rt_emulated_write(SHARED + 2, 16, 16); }
KERNEL(reads) { GET(BUFFER + THREAD); }
KERNEL(reads_what_another_block_left) { BLOCK ? GET(SHARED + THREAD) : PUT(SHARED + THREAD, 0); }
KERNEL(skips_a_barrier) { if (THREAD < 32) BLOCK_BARRIER(); }
KERNEL(takes_two_barriers) { THREAD % 2 ? BLOCK_BARRIER() : BLOCK_BARRIER(); }
KERNEL(skips_a_shuffle) { if (THREAD != 5) SHUFFLE(0, 1); }
KERNEL(shuffles) { SHUFFLE(0, 1); }
KERNEL(writes_one_word) { PUT(SHARED, 0); }
KERNEL(writes_in_every_block) { PUT(BUFFER + THREAD, 0); }
KERNEL(overwrites_what_a_block_read) { BLOCK ? PUT(BUFFER + THREAD, 0) : GET(BUFFER + THREAD); }

KERNEL(reads_what_a_block_updated) { BLOCK ? GET(BUFFER) : ADD(BUFFER, 1); }
KERNEL(updates_what_a_thread_wrote) { THREAD ? ADD(BUFFER, 1) : PUT(BUFFER, 0); }
KERNEL(updates_what_nothing_wrote) { ADD(SHARED, 1); }

KERNEL(overwrites_what_a_warp_read) {
    GET(BUFFER);
    WARP_BARRIER();
    if (THREAD == 63) PUT(BUFFER, 0);
}

KERNEL(trusts_a_shuffle) {
    PUT(SHARED + THREAD, 0);
    SHUFFLE(0, 1);
    GET(SHARED + (THREAD ^ 1));
}

KERNEL(trusts_a_warp_barrier) {
    PUT(SHARED + THREAD, 0);
    WARP_BARRIER();
    GET(SHARED + THREAD % 32);
}

/* The tests define KERNELS as the names above. */
void msc_emulated_kernel(int64_t number, msc_kernel *found) {
    static void (*const kernels[])(void **) = {KERNELS};
    if (number < (int64_t)(sizeof kernels / sizeof *kernels)) *found = (msc_kernel){kernels[number], 256, 1};
}
