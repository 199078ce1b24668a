/* Decides how many threads a context uses by default. */
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "machine.h"

/* Reads up to two positive numbers from the file `name` in `folder`, and returns how many there were. */
static int read_numbers(const char *folder, const char *name, long long *numbers) {
    char path[PATH_MAX + 32], line[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    int count = 0;
    while (rest && count < 2 && (numbers[count] = strtoll(rest, &rest, 10)) > 0) count++;
    return count;
}

static int64_t quota_in(const char *folder) {
    long long numbers[3]; /* the quota, then its period */
    int found =
        read_numbers(folder, "cpu.max", numbers) == 2 ||
        (read_numbers(folder, "cpu.cfs_quota_us", numbers) && read_numbers(folder, "cpu.cfs_period_us", numbers + 1));
    if (!found) return INT64_MAX;
    /* Rounded down, because a thread that is throttled holds up all the others. */
    return numbers[0] > numbers[1] ? numbers[0] / numbers[1] : 1;
}

/* A quota on any ancestor counts. In a container, the path may not exist and the root is the container's own group. */
static int64_t quota_along(const char *mount, const char *controllers, const char *group) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%s%s", mount, controllers, group);
    int64_t tightest = INT64_MAX;
    for (char *slash = folder + strlen(folder); slash && slash >= folder + strlen(mount);
         slash = strrchr(folder, '/')) {
        *slash = 0;
        int64_t quota = quota_in(folder);
        if (quota < tightest) tightest = quota;
    }
    return tightest;
}

int64_t msc_cgroup_quota(const char *membership, const char *mount) {
    FILE *file = fopen(membership, "re");
    if (!file) return INT64_MAX;
    int64_t tightest = INT64_MAX;
    char line[PATH_MAX / 2];
    while (fgets(line, sizeof line, file)) { /* "id:controllers:group", with no controllers in version 2 */
        line[strcspn(line, "\n")] = 0;
        char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group) continue;
        *group++ = 0;
        if (*controllers && !strstr(controllers, "cpu")) continue;
        int64_t quota = quota_along(mount, controllers, group);
        if (quota < tightest) tightest = quota;
    }
    fclose(file);
    return tightest;
}

static int64_t allowed_processors(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? online : 1;
}

int64_t msc_default_threads(void) {
    char *setting = getenv("MSC_NUM_THREADS"), *end;
    if (setting) {
        long long wanted = strtoll(setting, &end, 10);
        if (wanted > 0 && !*end) return wanted;
    }
    int64_t processors = allowed_processors(), quota = msc_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return quota < processors ? quota : processors;
}
