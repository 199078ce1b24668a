/* A GPU that exists only in this library. Its driver's lock guards all of it. */
#ifndef MSC_EMULATOR_H
#define MSC_EMULATOR_H

#include <stdbool.h>

#include "../driver.h"
#include "abi.h"

enum { EMU_WARP = 32, EMU_MAX_THREADS = 1024, EMU_MAX_SHARED_BYTES = 99 << 10 /* of sm_86, which has least */ };
enum { EMU_VIOLATION = 719 /* CUDA_ERROR_LAUNCH_FAILED */ };

/* Words the text of EMU_VIOLATION for the calling thread, and returns that. */
cu_result emu_violation(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Memory. The host can't use a device address: it is a region's number and an offset, with wide gaps between. */
cu_result emu_allocate(cu_address *, size_t bytes);
cu_result emu_release(cu_address);
/* Makes an allocation `bytes` long and unwritten. */
cu_result emu_renew(cu_address, int64_t bytes);
/* Either end of a copy may be on the device. */
cu_result emu_copy(cu_address to, cu_address from, int64_t bytes);
bool emu_is_on_device(cu_address);
void emu_renew_shared(int64_t bytes);

/* Threads. */
typedef struct emu_launch {
    int64_t kernel, blocks, threads_x, threads_y, shared_bytes;
    void **arguments;
} emu_launch;

cu_result emu_run(const emu_launch *);
/* Ends the launch from within the running thread. */
_Noreturn void emu_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool emu_is_on_own_stack(const void *, int64_t bytes);

/* Tensor cores. */
void emu_mma(msc_mma_format, msc_fragments *const lanes[EMU_WARP]);

/* The running thread, and when each thing that orders its accesses after those of others last happened. */
typedef struct emu_clock {
    uint64_t now, launch_began, block_began, block_met, warp_met[EMU_MAX_THREADS / EMU_WARP];
    int thread;
} emu_clock;

extern emu_clock emu_time;

#endif
