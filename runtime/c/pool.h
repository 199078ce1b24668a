/* What lets the libraries of one process use the same workers. */
#ifndef MSC_POOL_H
#define MSC_POOL_H

#include <stdbool.h>
#include <stdint.h>

struct parallel_job;

/* Runs the job on that many threads, or returns false if another has them. */
typedef bool (*msc_pool)(struct parallel_job *, int64_t threads);

/* This library's own, until a host puts in that of another with the same runtime. */
extern _Atomic msc_pool msc_the_pool;

#endif
