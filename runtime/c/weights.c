/* Finds, checks and maps weights.safetensors. The library knows each tensor's offset, so nothing is parsed. */
#include "weights.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "errors.h"

static char default_weights_path[PATH_MAX + 32];

/* At load, because the library's name may be relative to a working directory that changes later. */
__attribute__((constructor)) static void locate_weights(void) {
    Dl_info library;
    char *name = default_weights_path;
    if (dladdr(&msc_the_model, &library) && realpath(library.dli_fname, name)) name = strrchr(name, '/') + 1;
    strcpy(name, "weights.safetensors");
}

/* FNV-1a. The header holds a digest of the tensors, so this tells the weights of two builds apart. */
static uint64_t hash_bytes(const char *bytes, int64_t size) {
    uint64_t hash = 0xCBF29CE484222325u;
    for (int64_t index = 0; index < size; index++) hash = (hash ^ (unsigned char)bytes[index]) * 0x100000001B3u;
    return hash;
}

static const char *map_checked(const msc_model *model, const char *path, char *reason, size_t room) {
    struct stat status;
    const char *bytes = MAP_FAILED;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &status)) {
        snprintf(reason, room, "%s", strerror(errno));
    } else if (status.st_size != model->weights_bytes) {
        snprintf(reason, room, "it has %lld bytes instead of %lld, so it is truncated or from another build",
                 (long long)status.st_size, (long long)model->weights_bytes);
    } else if ((bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)) == MAP_FAILED) {
        snprintf(reason, room, "%s", strerror(errno));
    } else if (hash_bytes(bytes, model->weights_header_bytes) != model->weights_header_hash) {
        snprintf(reason, room, "its header does not match the library, so it is damaged or from another build");
        munmap((void *)bytes, (size_t)status.st_size);
        bytes = MAP_FAILED;
    }
    if (file >= 0) close(file);
    return bytes == MAP_FAILED ? NULL : bytes;
}

msc_weights *msc_weights_map(const msc_model *model, const char *path, msc_error *error) {
    if (!path) path = default_weights_path;
    char reason[160] = "out of memory";
    msc_weights *weights = malloc(sizeof *weights);
    const char *bytes = weights ? map_checked(model, path, reason, sizeof reason) : NULL;
    if (!bytes) {
        free(weights);
        msc_report(error, MSC_LOAD_FAILED, "ImportError", "cannot use the weights in %s: %s", path, reason);
        return NULL;
    }
    *weights = (msc_weights){bytes, (size_t)model->weights_bytes, 1};
    return weights;
}

msc_weights *msc_weights_share(msc_weights *weights) {
    if (weights) weights->users++;
    return weights;
}

void msc_weights_release(msc_weights *weights) {
    if (!weights || --weights->users) return;
    munmap((void *)weights->bytes, weights->size);
    free(weights);
}
