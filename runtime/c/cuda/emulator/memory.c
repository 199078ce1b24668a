/* The emulated GPU's memory, which checks every access: its bounds, its alignment, and what came before it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "emulator.h"

enum { REGIONS = 1 << 16, OFFSET_BITS = 40, SHARED_REGION = 0, DEFAULT_MEMORY_MB = 2048, JUNK = 0xFF };
#define DEVICE_TAG ((cu_address)1 << 62)
#define REGION_START ((int64_t)1 << (OFFSET_BITS - 1))

/* A stamp is a time and who made the access: a thread, several lanes of one warp, or several warps. */
enum { WHO_BITS = 11, LANES_OF_WARP = EMU_MAX_THREADS, MANY_WARPS = (1 << WHO_BITS) - 1 };

typedef struct history {
    uint64_t write, read, atomic;
} history;

typedef enum deed { READS, WRITES, COMBINES, REPLACES } deed;

typedef struct region {
    char *data, *is_written;
    history *histories;
    int64_t bytes, capacity;
} region;

static char shared_data[EMU_MAX_SHARED_BYTES] __attribute__((aligned(16))), shared_is_written[EMU_MAX_SHARED_BYTES];
static history shared_histories[EMU_MAX_SHARED_BYTES];
static region regions[REGIONS];
static int64_t latest_region, allocated_bytes;

static cu_address start_of(int64_t number) { return DEVICE_TAG | (cu_address)number << OFFSET_BITS | REGION_START; }
static int64_t offset_of(cu_address address) { return (int64_t)(address & (2 * REGION_START - 1)) - REGION_START; }

bool emu_is_on_device(cu_address address) { return (address ^ DEVICE_TAG) >> OFFSET_BITS < REGIONS; }

static region *region_of(cu_address address) {
    region *found = emu_is_on_device(address) ? &regions[(address ^ DEVICE_TAG) >> OFFSET_BITS] : NULL;
    return found && found->data ? found : NULL;
}

static void wipe(region *wiped, int64_t bytes) {
    wiped->bytes = bytes;
    memset(wiped->data, JUNK, bytes);
    memset(wiped->is_written, 0, bytes);
}

static void free_region(region *freed) {
    free(freed->data);
    free(freed->is_written);
    free(freed->histories);
    allocated_bytes -= freed->capacity;
    *freed = (region){0};
}

cu_result emu_allocate(cu_address *address, size_t bytes) {
    const char *setting = getenv("MSC_EMULATED_MEMORY");
    int64_t limit = setting ? atoll(setting) : (int64_t)DEFAULT_MEMORY_MB << 20;
    if (!bytes) return emu_violation("an allocation of no bytes");
    if (allocated_bytes > limit || bytes > (size_t)(limit - allocated_bytes)) return CU_OUT_OF_MEMORY;
    /* Numbers go round, so that an address stays invalid for long after it is freed. */
    for (int tries = 0; tries < REGIONS; tries++) {
        latest_region = latest_region % (REGIONS - 1) + 1;
        region *made = &regions[latest_region];
        if (made->data) continue;
        *made = (region){malloc(bytes), malloc(bytes), calloc(bytes + 3, sizeof(history)), .capacity = bytes};
        allocated_bytes += bytes;
        if (!made->data || !made->is_written || !made->histories) return free_region(made), CU_OUT_OF_MEMORY;
        wipe(made, bytes);
        return *address = start_of(latest_region), 0;
    }
    return CU_OUT_OF_MEMORY;
}

cu_result emu_release(cu_address address) {
    region *freed = region_of(address);
    if (!freed || offset_of(address)) return emu_violation("freeing %#llx, which is not an allocation", address);
    return free_region(freed), 0;
}

cu_result emu_renew(cu_address address, int64_t bytes) {
    region *reused = region_of(address);
    if (!reused || bytes > reused->capacity) return emu_violation("reusing memory that is freed or too small");
    return wipe(reused, bytes), 0;
}

void emu_renew_shared(int64_t bytes) {
    regions[SHARED_REGION] = (region){shared_data, shared_is_written, shared_histories, 0, EMU_MAX_SHARED_BYTES};
    wipe(&regions[SHARED_REGION], bytes);
}

void *msc_rt_emulated_shared(void) { return (void *)start_of(SHARED_REGION); }

static bool holds(const region *holder, int64_t offset, int64_t bytes) {
    return holder && offset >= 0 && offset + bytes <= holder->bytes;
}

/* Unwritten bytes may be copied, as the rest of an `np.empty` is. */
cu_result emu_copy(cu_address to, cu_address from, int64_t bytes) {
    region *target = region_of(to), *source = region_of(from);
    if ((emu_is_on_device(to) && !holds(target, offset_of(to), bytes)) ||
        (emu_is_on_device(from) && !holds(source, offset_of(from), bytes))) {
        return emu_violation("a copy of %" PRId64 " bytes is out of range of its device memory", bytes);
    }
    memcpy(target ? target->data + offset_of(to) : (char *)to, source ? source->data + offset_of(from) : (char *)from,
           bytes);
    if (target && source) memcpy(target->is_written + offset_of(to), source->is_written + offset_of(from), bytes);
    if (target && !source) memset(target->is_written + offset_of(to), 1, bytes);
    return 0;
}

static inline int who_in(uint64_t stamp) { return stamp & MANY_WARPS; }
static inline int warp_in(uint64_t stamp) {
    return who_in(stamp) < LANES_OF_WARP ? who_in(stamp) / EMU_WARP : who_in(stamp) - LANES_OF_WARP;
}
static inline bool is_of_other_block(uint64_t stamp) { return stamp >> WHO_BITS < emu_time.block_began; }

/* Whether real hardware too would have finished that access before the running thread's next. */
static inline bool came_before(uint64_t stamp, bool is_shared) {
    uint64_t time = stamp >> WHO_BITS;
    if (is_of_other_block(stamp)) return is_shared || time < emu_time.launch_began;
    int warp = emu_time.thread / EMU_WARP;
    return time < emu_time.block_met || who_in(stamp) == emu_time.thread ||
           (warp_in(stamp) == warp && time < emu_time.warp_met[warp]);
}

/* One stamp stands for all reads, or all atomic updates, that a write must wait for. */
static inline uint64_t with_another(uint64_t earlier, bool is_shared) {
    uint64_t now = emu_time.now << WHO_BITS;
    if (came_before(earlier, is_shared)) return now | emu_time.thread;
    if (is_of_other_block(earlier)) return earlier;
    int warp = emu_time.thread / EMU_WARP;
    return now | (warp_in(earlier) == warp ? LANES_OF_WARP + warp : MANY_WARPS);
}

static inline __attribute__((always_inline)) void *checked(void *pointer, int64_t bytes, int64_t alignment, deed does) {
    region *within = region_of((cu_address)pointer);
    const char *verb = does == READS ? "reads" : does == WRITES ? "writes" : "updates";
    if (!within && emu_is_on_own_stack(pointer, bytes)) return pointer;
    if (!within) emu_fault("%s %p, which is not device memory", verb, pointer);

    int64_t offset = offset_of((cu_address)pointer);
    bool is_shared = within == &regions[SHARED_REGION];
#define FAULT(format, ...) \
    emu_fault("%s %" PRId64 " bytes at offset %" PRId64 " of %s memory" format, verb, bytes, offset, \
              is_shared ? "shared" : "device", ##__VA_ARGS__)
    if (!holds(within, offset, bytes)) FAULT(", out of the bounds of its %" PRId64 " bytes", within->bytes);
    if (offset & (alignment - 1)) FAULT(", which is misaligned for them");

    /* A wide access goes by the first byte of each word, and those histories lie together. */
    history *first = within->histories + (offset & 3) * ((within->capacity + 3) >> 2) + (offset >> 2);
    for (history *each = first; each < first + ((bytes + 3) >> 2); each++) {
        const uint64_t *rival = !came_before(each->write, is_shared)                      ? &each->write
                                : does != READS && !came_before(each->read, is_shared)    ? &each->read
                                : does <= WRITES && !came_before(each->atomic, is_shared) ? &each->atomic
                                                                                          : NULL;
        if (rival) {
            FAULT(", in a race with %s by %s",
                  rival == &each->write  ? "a write"
                  : rival == &each->read ? "a read"
                                         : "an atomic update",
                  is_of_other_block(*rival) ? "another block" : "another thread of its block");
        }
        if (does == WRITES) {
            each->write = emu_time.now << WHO_BITS | emu_time.thread;
        } else {
            uint64_t *shared = does == READS ? &each->read : &each->atomic;
            *shared = with_another(*shared, is_shared);
        }
    }
    for (char *flag = within->is_written + offset; flag < within->is_written + offset + bytes; flag++) {
        if (does == WRITES || does == REPLACES) *flag = 1;
        if (!*flag) FAULT(", which nothing has written");
    }
#undef FAULT
    return within->data + offset;
}

void *msc_rt_emulated_read(void *address, int64_t bytes, int64_t alignment) {
    return checked(address, bytes, alignment, READS);
}

void *msc_rt_emulated_write(void *address, int64_t bytes, int64_t alignment) {
    return checked(address, bytes, alignment, WRITES);
}

void *msc_rt_emulated_combine(void *address, int64_t bytes, int64_t alignment) {
    return checked(address, bytes, alignment, COMBINES);
}

void *msc_rt_emulated_replace(void *address, int64_t bytes, int64_t alignment) {
    return checked(address, bytes, alignment, REPLACES);
}
