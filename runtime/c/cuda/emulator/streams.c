/* Holds the work of streams and graphs, and runs it. */
#include "streams.h"

#include <stdlib.h>
#include <string.h>

cu_result emu_enqueue(emu_stream *stream, const emu_work *work, const uint64_t *words) {
    if (stream->capture) stream = stream->capture;
    emu_work *copy = malloc(sizeof *work + work->word_count * sizeof *words);
    if (!copy) return CU_OUT_OF_MEMORY;
    *copy = *work;
    copy->next = NULL;
    if (work->word_count) memcpy(copy->words, words, work->word_count * sizeof *words);
    stream->last = *(stream->first ? &stream->last->next : &stream->first) = copy;
    return 0;
}

cu_result emu_enqueue_all(emu_stream *stream, const emu_stream *graph) {
    cu_result result = 0;
    for (const emu_work *each = graph->first; each && !result; each = each->next) {
        result = emu_enqueue(stream, each, each->words);
    }
    return result;
}

static cu_result perform(emu_work *work) {
    if (work->kind == EMU_COPY) return emu_copy(work->to, work->from, work->bytes);
    if (work->kind == EMU_SET_WORD) return emu_copy(work->to, (cu_address)work->words, sizeof(uint32_t));
    if (work->kind == EMU_RENEW) return emu_renew(work->to, work->bytes);
    void *arguments[work->word_count / 2 + 1];
    for (int64_t index = 0; index < work->word_count / 2; index++) arguments[index] = &work->words[2 * index];
    work->launch.arguments = arguments;
    return emu_run(&work->launch);
}

cu_result emu_drain(emu_stream *stream) {
    cu_result result = 0;
    for (emu_work *each = stream->first; each && !result; each = each->next) result = perform(each);
    emu_discard(stream);
    return result;
}

void emu_discard(emu_stream *stream) {
    while (stream->first) {
        emu_work *next = stream->first->next;
        free(stream->first);
        stream->first = next;
    }
}
