/* Loops that one resource bounds: the vector units, or the memory. VECTOR_BYTES is the target's. */
#include <stdint.h>

typedef float vector __attribute__((vector_size(VECTOR_BYTES), aligned(4)));

#define EXPORTED __attribute__((visibility("default")))
#define STREAMS 4

/* Independent multiply-adds, as many as keep the units busy without leaving the registers. Returns their operations. */
EXPORTED int64_t multiply_and_add(int64_t rounds, float *cell) {
    vector sums[CHAINS], factor = (vector){0} + *cell;
    for (int chain = 0; chain < CHAINS; chain++) sums[chain] = factor + (float)chain;
    for (int64_t round = 0; round < rounds; round++) {
#pragma clang loop unroll(full)
        for (int chain = 0; chain < CHAINS; chain++) sums[chain] = sums[chain] * factor + factor;
    }
    for (int chain = 1; chain < CHAINS; chain++) sums[0] += sums[chain];
    *(volatile vector *)cell = sums[0];
    return rounds * CHAINS * 2 * (VECTOR_BYTES / sizeof(float));
}

/* Reads in several streams, which keep more requests in flight than one. Returns how many bytes it read. */
EXPORTED int64_t read_through(int64_t bytes, float *data) {
    const vector *vectors = (const vector *)data;
    int64_t length = bytes / VECTOR_BYTES / STREAMS;
    vector sums[STREAMS] = {0};
    for (int64_t at = 0; at < length; at++) {
#pragma clang loop unroll(full)
        for (int stream = 0; stream < STREAMS; stream++) sums[stream] += vectors[stream * length + at];
    }
    for (int stream = 1; stream < STREAMS; stream++) sums[0] += sums[stream];
    *(volatile vector *)data = sums[0];
    return length * STREAMS * VECTOR_BYTES;
}
