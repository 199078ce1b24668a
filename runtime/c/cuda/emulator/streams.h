/* Streams and graphs. Work runs as late as it may, so that a missing wait shows as a wrong result. */
#ifndef MSC_EMULATOR_STREAMS_H
#define MSC_EMULATOR_STREAMS_H

#include "emulator.h"

typedef struct emu_work {
    enum { EMU_LAUNCH, EMU_COPY, EMU_SET_WORD, EMU_RENEW } kind;
    emu_launch launch;
    cu_address to, from;
    int64_t bytes;
    struct emu_work *next;
    int64_t word_count;
    uint64_t words[]; /* two for each argument of a launch, or the one to set */
} emu_work;

/* A graph is a stream that never runs. */
typedef struct emu_stream {
    emu_work *first, *last;
    struct emu_stream *capture; /* the graph that gets its work instead */
    bool is_spoiled;            /* of a graph: something was done during its capture that may not be */
    struct emu_stream *next;
} emu_stream;

/* Copies the work, and `word_count` words. */
cu_result emu_enqueue(emu_stream *, const emu_work *, const uint64_t *words);
cu_result emu_enqueue_all(emu_stream *, const emu_stream *graph);
/* Runs the work up to the first violation, and drops all of it. */
cu_result emu_drain(emu_stream *);
void emu_discard(emu_stream *);

#endif
