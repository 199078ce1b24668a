/* The few functions of MPI that the ranks need, found at run time in MPICH's library or in Open MPI's. */
#ifndef MSC_MPI_LIBRARY_H
#define MSC_MPI_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An int in MPICH and a pointer in Open MPI. On the little-endian targets, a word passes for either. */
typedef intptr_t mpi_handle;

typedef struct mpi_library {
    mpi_handle world, byte;
    int (*Initialized)(int *);
    int (*Finalized)(int *);
    int (*Init_thread)(int *, char ***, int required, int *provided);
    int (*Finalize)(void);
    int (*Abort)(mpi_handle, int status);
    int (*Comm_size)(mpi_handle, int *);
    int (*Comm_rank)(mpi_handle, int *);
    int (*Iallgather)(const void *, int, mpi_handle, void *, int, mpi_handle, mpi_handle, mpi_handle *request);
    int (*Ialltoallv)(const void *, const int *counts, const int *starts, mpi_handle, void *, const int *, const int *,
                      mpi_handle, mpi_handle, mpi_handle *request);
    int (*Test)(mpi_handle *request, int *is_done, void *status);
} mpi_library;

/* The library of the launcher that started this process. False, with the reason, if there is none. */
bool msc_mpi_open(mpi_library *, char *reason, size_t room);

#endif
