/* Runs a launch: one block after another, and a block's threads in turn, each from one barrier to the next. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "emulator.h"

/* Room for the 512 KB that a real thread may have. The odd size keeps the stacks' tops in different cache sets. */
enum { STACK_BYTES = (576 << 10) + 320 };

typedef enum stop { AT_START, AT_BLOCK_BARRIER, AT_WARP_BARRIER, AT_SHUFFLE, AT_MMA, AT_END } stop;

typedef struct fiber {
    void *stack_pointer;
    stop stop;
    int64_t site, distance;
    int32_t given, received;
    msc_mma_format format;
} fiber;

emu_clock emu_time;

static struct {
    const emu_launch *launch;
    msc_kernel kernel;
    int64_t block;
    cu_result result;
    char *stacks;
    void *scheduler;
    fiber fibers[EMU_MAX_THREADS];
    msc_fragments *fragments[EMU_MAX_THREADS];
} grid;

/* Saves the registers that a callee must keep, and goes on where another stack left off. `swapcontext` would make a
   system call each time. A new stack is SAVED_WORDS long, with the address to start at in RESUME_WORD. */
#if defined(__x86_64__)
enum { SAVED_WORDS = 8, RESUME_WORD = 6 };
static __attribute__((naked, noinline)) void switch_stacks(void **from, void *to) {
    __asm__("push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
            "mov %rsp, (%rdi); mov %rsi, %rsp\n"
            "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");
}
#else
enum { SAVED_WORDS = 20, RESUME_WORD = 11 };
#define SAVED_PAIRS(op) \
    op " x19, x20, [sp]\n" op " x21, x22, [sp, 16]\n" op " x23, x24, [sp, 32]\n" op " x25, x26, [sp, 48]\n" op \
       " x27, x28, [sp, 64]\n" op " x29, x30, [sp, 80]\n" op " d8, d9, [sp, 96]\n" op " d10, d11, [sp, 112]\n" op \
       " d12, d13, [sp, 128]\n" op " d14, d15, [sp, 144]\n"
static __attribute__((naked, noinline)) void switch_stacks(void **from, void *to) {
    __asm__("sub sp, sp, 160\n" SAVED_PAIRS("stp") "mov x2, sp\n str x2, [x0]\n mov sp, x1\n" //
            SAVED_PAIRS("ldp") "add sp, sp, 160\n ret");
}
#endif

static void stop_at(stop where, int64_t site) {
    fiber *own = &grid.fibers[emu_time.thread];
    own->stop = where;
    own->site = site;
    switch_stacks(&own->stack_pointer, grid.scheduler);
}

static void run_thread(void) {
    grid.kernel.run(grid.launch->arguments);
    stop_at(AT_END, 0);
}

static char *stack_of(int thread) { return grid.stacks + (size_t)thread * STACK_BYTES; }

bool emu_is_on_own_stack(const void *address, int64_t bytes) {
    return (uintptr_t)address - (uintptr_t)stack_of(emu_time.thread) <= (uintptr_t)(STACK_BYTES - bytes);
}

static void blame(int thread, const char *deed) {
    grid.result = emu_violation("in kernel k%" PRId64 ", thread %d of block %" PRId64 " %s", grid.launch->kernel,
                                thread, grid.block, deed);
}

void emu_fault(const char *format, ...) {
    char deed[256];
    va_list values;
    va_start(values, format);
    vsnprintf(deed, sizeof deed, format, values);
    va_end(values);
    blame(emu_time.thread, deed);
    for (;;) stop_at(AT_END, 0);
}

int64_t msc_rt_emulated_position(int64_t which) {
    const emu_launch *launch = grid.launch;
    switch ((msc_position)which) {
    case MSC_TID_X: return emu_time.thread % launch->threads_x;
    case MSC_TID_Y: return emu_time.thread / launch->threads_x;
    case MSC_NTID_X: return launch->threads_x;
    case MSC_NTID_Y: return launch->threads_y;
    case MSC_CTAID_X: return grid.block;
    case MSC_NCTAID_X: return launch->blocks;
    }
    emu_fault("asks for an unknown position");
}

void msc_rt_emulated_block_barrier(int64_t site) { stop_at(AT_BLOCK_BARRIER, site); }
void msc_rt_emulated_warp_barrier(int64_t site) { stop_at(AT_WARP_BARRIER, site); }

int32_t msc_rt_emulated_shuffle(int64_t site, int32_t word, int64_t distance) {
    fiber *own = &grid.fibers[emu_time.thread];
    own->given = word;
    own->distance = distance;
    stop_at(AT_SHUFFLE, site);
    return own->received;
}

void msc_rt_emulated_mma(int64_t site, int64_t format, msc_fragments *fragments) {
    grid.fibers[emu_time.thread].format = format;
    grid.fragments[emu_time.thread] = fragments;
    stop_at(AT_MMA, site);
}

/* Whether the threads of a range have all stopped at one place. */
static bool have_met(int first, int end) {
    static const char *const places[] = {"its start", "a block barrier", "a warp barrier",
                                         "a shuffle", "an mma",          "its end"};
    const fiber *leader = &grid.fibers[first];
    for (int thread = first + 1; thread < end; thread++) {
        const fiber *each = &grid.fibers[thread];
        if (each->stop == leader->stop && each->site == leader->site) continue;
        char deed[128];
        snprintf(deed, sizeof deed, "has diverged: it is at %s, and thread %d is at %s", places[each->stop], first,
                 each->stop == leader->stop ? "another" : places[leader->stop]);
        return blame(thread, deed), false;
    }
    return true;
}

/* Up to a block barrier or the end. A shuffle orders no accesses to memory. */
static bool run_warp(int first, int end) {
    for (fiber *lanes = &grid.fibers[first];;) {
        for (emu_time.thread = first; emu_time.thread < end; emu_time.thread++) {
            switch_stacks(&grid.scheduler, grid.fibers[emu_time.thread].stack_pointer);
            if (grid.result) return false;
        }
        if (!have_met(first, end)) return false;
        if (lanes->stop == AT_BLOCK_BARRIER || lanes->stop == AT_END) return true;
        if (end - first < EMU_WARP) return blame(first, "waits for a whole warp, and is in part of one"), false;
        if (lanes->stop == AT_WARP_BARRIER) emu_time.warp_met[first / EMU_WARP] = ++emu_time.now;
        if (lanes->stop == AT_MMA) emu_mma(lanes->format, &grid.fragments[first]);
        for (int lane = 0; lanes->stop == AT_SHUFFLE && lane < EMU_WARP; lane++) {
            lanes[lane].received = lanes[(lane ^ lanes[lane].distance) % EMU_WARP].given;
        }
    }
}

static void run_block(int threads) {
    emu_renew_shared(grid.launch->shared_bytes);
    for (int thread = 0; thread < threads; thread++) {
        void **saved = memset((void **)stack_of(thread + 1) - SAVED_WORDS, 0, SAVED_WORDS * sizeof *saved);
        saved[RESUME_WORD] = run_thread;
        grid.fibers[thread] = (fiber){saved, AT_START};
    }
    emu_time.block_began = ++emu_time.now;
    do {
        emu_time.block_met = ++emu_time.now;
        for (int first = 0; first < threads; first += EMU_WARP) {
            if (!run_warp(first, first + EMU_WARP < threads ? first + EMU_WARP : threads)) return;
        }
    } while (have_met(0, threads) && grid.fibers->stop != AT_END);
}

cu_result emu_run(const emu_launch *launch) {
    if (!grid.stacks) {
        void *stacks = mmap(NULL, (size_t)EMU_MAX_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (stacks == MAP_FAILED) return CU_OUT_OF_MEMORY;
        grid.stacks = stacks;
    }
    grid.launch = launch;
    grid.result = 0;
    msc_emulated_kernel(launch->kernel, &grid.kernel);
    emu_time.launch_began = ++emu_time.now;
    for (grid.block = 0; grid.block < launch->blocks && !grid.result; grid.block++) {
        run_block(launch->threads_x * launch->threads_y);
    }
    return grid.result;
}
