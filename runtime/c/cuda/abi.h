/* What the host code of a GPU build may rely on, beside ../abi.h. */
#ifndef MSC_CUDA_ABI_H
#define MSC_CUDA_ABI_H

#include "../abi.h"

/* What the side that gets a buffer does with it, as the IR's transfers have it. A result is read, unless the
   call's results stay on the device. */
typedef enum msc_mode { MSC_READ, MSC_UPDATE, MSC_FILL, MSC_RESULT } msc_mode;

int32_t msc_rt_to_device(msc_context *, msc_block *, int64_t mode);
int32_t msc_rt_to_host(msc_context *, msc_block *, int64_t mode);
/* One element, of `bytes` bytes, before the host reads it or after the host has written it. */
int32_t msc_rt_fetch(msc_context *, msc_block *, int64_t position, int64_t bytes);
int32_t msc_rt_send(msc_context *, msc_block *, int64_t position, int64_t bytes);

/* Of a block that has been through msc_rt_to_device. */
uint64_t msc_rt_device_address(const msc_block *);

/* One argument of a kernel, in the low bytes; the rest are 0. */
typedef struct msc_slot {
    uint64_t words[2];
} msc_slot;

/* Queues the kernel named k<kernel>. The runtime fills slots[0] with the address of `spill_bytes` bytes, or 0. */
int32_t msc_rt_launch(msc_context *, int64_t kernel, int64_t blocks, int64_t threads_x, int64_t threads_y,
                      int64_t shared_bytes, int64_t spill_bytes, int64_t slot_count, msc_slot *slots);

/* Generated: the PTX of all kernels. */
extern const char msc_device_code[];

#endif
