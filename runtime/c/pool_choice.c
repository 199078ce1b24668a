/* Makes the libraries of one process, if they have the same runtime, use the workers of the one that was loaded first.

   Each leaves an offer where the system's loader can list it. A shared symbol would not do: a library that is opened
   with RTLD_LOCAL hides its symbols, and those of two static libraries would clash. */
#include <dlfcn.h>
#include <string.h>

#include "pool.h"

typedef struct pool_offer {
    uint64_t runtime_id;
    msc_pool pool;
} pool_offer;

typedef struct pool_choice {
    msc_pool pool;
    const char *library;
} pool_choice;

static bool accept_offer(pool_choice *choice, const pool_offer *offer, const char *library) {
    if (offer->runtime_id != MSC_RUNTIME_ID) return false;
    *choice = (pool_choice){offer->pool, library};
    return true;
}

#ifdef __APPLE__
#include <mach-o/dyld.h>
#include <mach-o/getsect.h>

__attribute__((used, section("__DATA,__msc_pool"))) static pool_offer own_offer = {MSC_RUNTIME_ID, msc_run_on_own_pool};

static void find_first_offer(pool_choice *choice) {
    for (uint32_t image = 0; image < _dyld_image_count(); image++) {
        const void *header = _dyld_get_image_header(image);
        unsigned long size = 0;
        const pool_offer *offers = header ? (const void *)getsectiondata(header, "__DATA", "__msc_pool", &size) : NULL;
        for (size_t at = 0; at < size / sizeof *offers; at++) {
            if (accept_offer(choice, &offers[at], image ? _dyld_get_image_name(image) : "")) return;
        }
    }
}
#else
#include <link.h>

__attribute__((used)) static const pool_offer own_offer __asm__("msc_own_offer") = {MSC_RUNTIME_ID, msc_run_on_own_pool};

/* An ELF note named "msc", of type 1, that holds the distance to the offer. */
__asm__(".pushsection .note.msc, \"a\", %note\n"
        ".balign 4\n"
        ".long 4, 4, 1\n"
        ".asciz \"msc\"\n"
        ".long msc_own_offer - .\n"
        ".popsection");

static int search_library(struct dl_phdr_info *library, size_t size, void *choice) {
    (void)size;
    for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum; segment++) {
        if (segment->p_type != PT_NOTE || segment->p_align > 4) continue;
        const int32_t *note = (const int32_t *)(library->dlpi_addr + segment->p_vaddr);
        for (const int32_t *end = note + segment->p_memsz / 4; end - note >= 5;) {
            if (note[0] == 4 && note[1] == 4 && note[2] == 1 && memcmp(&note[3], "msc", 4) == 0) {
                const void *offer = (const void *)((uintptr_t)&note[4] + (uintptr_t)(intptr_t)note[4]);
                if (accept_offer(choice, offer, library->dlpi_name)) return 1;
            }
            note += 3 + ((uint32_t)note[0] + 3) / 4 + ((uint32_t)note[1] + 3) / 4;
        }
    }
    return 0;
}

static void find_first_offer(pool_choice *choice) { dl_iterate_phdr(search_library, choice); }
#endif

msc_pool msc_choose_pool(void) {
    pool_choice choice = {msc_run_on_own_pool, ""};
    find_first_offer(&choice);
    /* Its workers never end, so it must stay loaded. An msc library does, but a plugin may hold a static one. */
    if (choice.library && *choice.library) dlopen(choice.library, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    return choice.pool;
}
