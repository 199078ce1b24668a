/* Makes, passes and reports exceptions. */
#include "errors.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Writes `pattern` with its holes filled to `out`, unless that is NULL, and returns the length. */
static int64_t fill_holes(char *out, const char *pattern, const int64_t *values) {
    int64_t length = 0;
    for (; *pattern; pattern++) {
        char piece[24] = {*pattern};
        int size = 1;
        if (values && pattern[0] == '{' && pattern[1] == '}') {
            size = snprintf(piece, sizeof piece, "%" PRId64, *values++);
            pattern++;
        }
        if (out) memcpy(out + length, piece, (size_t)size);
        length += size;
    }
    return length;
}

static msc_block *build_exception(msc_session *session, const char *kind, const char *place, const char *message,
                                  const int64_t *values) {
    msc_block *record = msc_arena_take(&session->arena, 8 * MSC_EXCEPTION_SLOTS);
    if (!record) return NULL;
    msc_block **slots = record->data;
    const char *texts[] = {
        [MSC_EXCEPTION_KIND] = kind, [MSC_EXCEPTION_MESSAGE] = message, [MSC_EXCEPTION_PLACE] = place};
    for (int slot = 0; slot < MSC_EXCEPTION_PAYLOAD; slot++) {
        const int64_t *holes = slot == MSC_EXCEPTION_MESSAGE ? values : NULL;
        if (!(slots[slot] = msc_arena_take(&session->arena, fill_holes(NULL, texts[slot], holes)))) {
            msc_release(&session->context, record);
            return NULL;
        }
        fill_holes(slots[slot]->data, texts[slot], holes);
        record->pointers++;
    }
    slots[record->pointers++] = session->context.null;
    return record;
}

msc_block *msc_new_exception(msc_session *session, const char *kind, const char *place, const char *message) {
    return build_exception(session, kind, place, message, NULL);
}

void msc_rt_raise(msc_context *context, msc_block *exception) {
    msc_session *session = msc_session_of(context);
    exception->count++;
    if (session->pending) msc_release(context, session->pending);
    session->pending = exception;
}

void msc_rt_fail(msc_context *context, const char *kind, const char *place, const char *message,
                 const int64_t *values) {
    msc_session *session = msc_session_of(context);
    msc_block *exception = build_exception(session, kind, place ? place : "", message, values);
    msc_rt_raise(context, exception ? exception : session->out_of_memory);
    if (exception) msc_release(context, exception);
}

msc_block *msc_rt_catch(msc_context *context) {
    msc_session *session = msc_session_of(context);
    msc_block *exception = session->pending;
    session->pending = NULL;
    return exception;
}

msc_status msc_fail_for_memory(msc_session *session, int64_t bytes) {
    const char *message = bytes < 0              ? "unable to allocate an array this large"
                          : session->arena.limit ? "unable to allocate {} bytes within the limit of {}"
                                                 : "unable to allocate {} bytes";
    msc_rt_fail(&session->context, "MemoryError", "", message, (int64_t[]){bytes, session->arena.limit});
    return MSC_OUT_OF_MEMORY;
}

msc_status msc_refuse(msc_session *session, const char *kind, const msc_type *type, const char *format, ...) {
    char reason[512], message[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    const char *part = session->call.export == session->exchange.export ? "the callback's" : "argument";
    snprintf(message, sizeof message, "%s(): %s '%s' %s", session->call.export->name, part, type->label, reason);
    msc_rt_fail(&session->context, kind, "", message, NULL);
    return MSC_INVALID_ARGUMENT;
}

msc_status msc_report(msc_error *error, msc_status status, const char *kind, const char *format, ...) {
    if (!error) return status;
    error->status = status;
    error->place[0] = 0;
    snprintf(error->kind, sizeof error->kind, "%s", kind);
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    return status;
}

static void copy_cut(char *out, size_t room, const msc_block *text) {
    const unsigned char *bytes = text->data;
    size_t size = (size_t)text->bytes;
    if (size >= room) {
        size = room - 1;
        while (size && (bytes[size] & 0xC0) == 0x80) size--; /* not inside a character */
    }
    memcpy(out, bytes, size);
    out[size] = 0;
}

msc_status msc_report_pending(msc_session *session, msc_error *error) {
    msc_error unwanted;
    if (!error) error = &unwanted;
    msc_block **slots = session->pending->data;
    copy_cut(error->kind, sizeof error->kind, slots[MSC_EXCEPTION_KIND]);
    copy_cut(error->place, sizeof error->place, slots[MSC_EXCEPTION_PLACE]);
    copy_cut(error->message, sizeof error->message, slots[MSC_EXCEPTION_MESSAGE]);
    if (msc_pending_is(session, "KeyboardInterrupt")) return error->status = MSC_CANCELLED;
    return error->status = msc_pending_is(session, "MemoryError") ? MSC_OUT_OF_MEMORY : MSC_RAISED;
}
