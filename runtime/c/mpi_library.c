/* Finds and opens MPI. */
#include "mpi_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MPICH_WORLD = 0x44000000, MPICH_BYTE = 0x4C00010D };

#ifdef __APPLE__
#define MPI_SONAME(stem, version) stem "." version ".dylib"
#else
#define MPI_SONAME(stem, version) stem ".so." version
#endif

/* Open MPI's plug-ins look for its symbols among the global ones. */
static void *open_mpi_file(const char *path, int mode) { return dlopen(path, RTLD_NOW | RTLD_GLOBAL | mode); }

/* In the `lib` beside the `bin` that a program is in, as in a virtual environment. */
static void *open_mpi_beside(const char *program, const char *name) {
    char path[PATH_MAX + 64];
    if (!realpath(program, path)) return NULL;
    sprintf(strrchr(path, '/'), "/../lib/%s", name);
    return open_mpi_file(path, 0);
}

static void *find_mpi(void) {
    const char *chosen = getenv("MSC_MPI_LIBRARY");
    if (chosen) return open_mpi_file(chosen, 0);
    bool is_open_mpi = getenv("OMPI_COMM_WORLD_SIZE") || !getenv("PMI_SIZE");
    const char *name = is_open_mpi ? MPI_SONAME("libmpi", "40") : MPI_SONAME("libmpi", "12");
    char program[PATH_MAX + 16];
    snprintf(program, sizeof program, "/proc/%ld/exe", (long)getppid());
    void *library = open_mpi_file(name, RTLD_NOLOAD);
    if (!library) library = open_mpi_beside(program, name);
    for (const char *folder = getenv("PATH"); !library && folder && *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        snprintf(program, sizeof program, "%.*s/mpiexec", length, folder);
        library = open_mpi_beside(program, name);
        folder += length;
    }
    if (!library && !is_open_mpi) library = open_mpi_file(MPI_SONAME("libmpich", "12"), 0);
    return library ? library : open_mpi_file(name, 0);
}

bool msc_mpi_open(mpi_library *mpi, char *reason, size_t room) {
    void *library = find_mpi();
    if (!library) return snprintf(reason, room, "%s", dlerror()), false;
#define FOUND(name) (*(void **)&mpi->name = dlsym(library, "MPI_" #name))
    if (!(FOUND(Initialized) && FOUND(Finalized) && FOUND(Init_thread) && FOUND(Finalize) && FOUND(Abort) &&
          FOUND(Comm_size) && FOUND(Comm_rank) && FOUND(Iallgather) && FOUND(Ialltoallv) && FOUND(Test))) {
        return snprintf(reason, room, "%s", dlerror()), false;
    }
#undef FOUND
    mpi_handle world = (mpi_handle)dlsym(library, "ompi_mpi_comm_world");
    mpi->world = world ? world : MPICH_WORLD;
    mpi->byte = world ? (mpi_handle)dlsym(library, "ompi_mpi_byte") : MPICH_BYTE;
    return true;
}
