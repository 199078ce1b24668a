/* What lets the libraries of one process use the same workers. */
#ifndef MSC_POOL_H
#define MSC_POOL_H

#include <stdbool.h>
#include <stdint.h>

struct parallel_job;

/* Runs the job on that many threads, or returns false if another has them. */
typedef bool (*msc_pool)(struct parallel_job *, int64_t threads);

/* The pool that this library offers. */
bool msc_run_on_own_pool(struct parallel_job *, int64_t threads);
/* The one that it uses: that of the first library in the process with the same runtime. */
msc_pool msc_choose_pool(void);

#endif
