/* What the machine that the library runs on offers. */
#ifndef MSC_MACHINE_H
#define MSC_MACHINE_H

#include <stdint.h>

enum { MSC_MAX_THREADS = 256 };

/* MSC_NUM_THREADS if that is a positive integer; else the processors that affinity and the cgroup's quota allow. */
int64_t msc_default_threads(void);
/* The tightest CPU quota, in whole processors, on the cgroups that the file `membership` lists; or INT64_MAX. */
int64_t msc_cgroup_quota(const char *membership, const char *mount);
/* The first of `features`, each followed by a space, that this processor lacks; or NULL. */
const char *msc_missing_cpu_feature(const char *features);

#endif
