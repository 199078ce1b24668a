/* Finds out whether the processor has the instructions that the model was compiled for, by LLVM's names. */
#include <stdbool.h>
#include <string.h>

#include "machine.h"

#if defined(__x86_64__)
#include <cpuid.h>

enum { EAX, EBX, ECX, EDX };
enum { YMM = 0x06, ZMM = 0xE6 }; /* the registers that the operating system must save */
#define EXTENDED 0x80000001u

typedef struct cpu_feature {
    char name[12];
    uint32_t leaf;
    uint8_t word, bit, registers;
} cpu_feature;

static const cpu_feature KNOWN_FEATURES[] = {
    {"sse3", 1, ECX, 0, 0},          {"ssse3", 1, ECX, 9, 0},         {"sse4.1", 1, ECX, 19, 0},
    {"sse4.2", 1, ECX, 20, 0},       {"popcnt", 1, ECX, 23, 0},       {"cx16", 1, ECX, 13, 0},
    {"movbe", 1, ECX, 22, 0},        {"avx", 1, ECX, 28, YMM},        {"avx2", 7, EBX, 5, YMM},
    {"fma", 1, ECX, 12, YMM},        {"f16c", 1, ECX, 29, YMM},       {"bmi", 7, EBX, 3, 0},
    {"bmi2", 7, EBX, 8, 0},          {"lzcnt", EXTENDED, ECX, 5, 0},  {"sse4a", EXTENDED, ECX, 6, 0},
    {"avx512f", 7, EBX, 16, ZMM},    {"avx512dq", 7, EBX, 17, ZMM},   {"avx512cd", 7, EBX, 28, ZMM},
    {"avx512bw", 7, EBX, 30, ZMM},   {"avx512vl", 7, EBX, 31, ZMM},   {"avx512vbmi", 7, ECX, 1, ZMM},
    {"avx512vnni", 7, ECX, 11, ZMM}, {"avx512fp16", 7, EDX, 23, ZMM}, {"gfni", 7, ECX, 8, 0},
};

static bool cpuid_bit(uint32_t leaf, int word, int bit) {
    unsigned words[4];
    return __get_cpuid_count(leaf, 0, &words[EAX], &words[EBX], &words[ECX], &words[EDX]) && (words[word] >> bit & 1);
}

static uint32_t saved_registers(void) {
    uint32_t low = 0, high;
    if (cpuid_bit(1, ECX, 27)) __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static bool has_feature(const cpu_feature *feature) {
    return cpuid_bit(feature->leaf, feature->word, feature->bit) &&
           (!feature->registers || (saved_registers() & feature->registers) == feature->registers);
}

#else

typedef struct cpu_feature {
    char name[12];
    uint8_t bit; /* of AT_HWCAP */
} cpu_feature;

static const cpu_feature KNOWN_FEATURES[] = {{"lse", 8}, {"fullfp16", 10}, {"dotprod", 20}, {"sve", 22}};

#ifdef __linux__
#include <sys/auxv.h>
static bool has_feature(const cpu_feature *feature) { return getauxval(AT_HWCAP) >> feature->bit & 1; }
#else
/* Every Apple processor has the others. */
static bool has_feature(const cpu_feature *feature) { return strcmp(feature->name, "sve") != 0; }
#endif
#endif

static bool is_listed(const char *features, const char *name) {
    size_t length = strlen(name);
    for (; *features; features = strchr(features, ' ') + 1) {
        if (strncmp(features, name, length) == 0 && features[length] == ' ') return true;
    }
    return false;
}

const char *msc_missing_cpu_feature(const char *features) {
    for (size_t index = 0; index < sizeof KNOWN_FEATURES / sizeof *KNOWN_FEATURES; index++) {
        const cpu_feature *feature = &KNOWN_FEATURES[index];
        if (is_listed(features, feature->name) && !has_feature(feature)) return feature->name;
    }
    return NULL;
}
