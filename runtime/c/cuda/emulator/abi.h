/* What passes between the emulator and kernels that were compiled for the CPU. */
#ifndef MSC_EMULATOR_ABI_H
#define MSC_EMULATOR_ABI_H

#include <stdint.h>

typedef enum msc_position { MSC_TID_X, MSC_TID_Y, MSC_NTID_X, MSC_NTID_Y, MSC_CTAID_X, MSC_NCTAID_X } msc_position;

int64_t msc_rt_emulated_position(int64_t which);
void *msc_rt_emulated_shared(void);
/* These check an access, and return where its bytes really are. */
void *msc_rt_emulated_read(void *address, int64_t bytes, int64_t alignment);
void *msc_rt_emulated_write(void *address, int64_t bytes, int64_t alignment);
/* Atomic ones, which may meet each other but no plain access. Only the first needs an element that is written. */
void *msc_rt_emulated_combine(void *address, int64_t bytes, int64_t alignment);
void *msc_rt_emulated_replace(void *address, int64_t bytes, int64_t alignment);
/* `site` tells a kernel's barriers and shuffles apart. */
void msc_rt_emulated_block_barrier(int64_t site);
void msc_rt_emulated_warp_barrier(int64_t site);
int32_t msc_rt_emulated_shuffle(int64_t site, int32_t word, int64_t distance);

/* A lane's registers in `mma.sync`: m16n8k16 for the types of 16 bits, and m16n8k8 for TF32. `c` is updated. */
typedef struct msc_fragments {
    uint32_t a[4], b[2];
    float c[4];
} msc_fragments;

typedef enum msc_mma_format { MSC_MMA_F16, MSC_MMA_BF16, MSC_MMA_TF32 } msc_mma_format;

void msc_rt_emulated_mma(int64_t site, int64_t format, msc_fragments *);

typedef struct msc_kernel {
    void (*run)(void **arguments); /* one thread; NULL if there is no such kernel */
    int64_t max_threads, parameter_count;
} msc_kernel;

/* Generated: fills in the kernel named k<number>, if there is one. */
void msc_emulated_kernel(int64_t number, msc_kernel *);

#endif
