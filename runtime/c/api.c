/* Converts between the C API's typed values and the words of a call, guided by the model's type tables. */
#include "api.h"

#include <stdlib.h>
#include <string.h>

#include "errors.h"
#include "session.h"

static const char *dtype_name(msc_dtype dtype) {
    static const char names[][11] = {"bool",   "int8",   "int16",   "int32",   "int64",   "uint8",     "uint16",
                                     "uint32", "uint64", "float16", "float32", "float64", "complex64", "complex128"};
    return msc_itemsize(dtype) ? names[dtype] : "an unknown dtype";
}

/* A complex number is two parts, and any other scalar is one. Each part has a word. */
static int parts_of(const msc_type *type) { return msc_is_complex(type->dtype) ? 2 : 1; }

static msc_status encode_scalar(msc_session *session, const msc_type *type, const char *value) {
    msc_status status = MSC_OK;
    size_t size = type->size / (size_t)parts_of(type);
    for (int part = 0; !status && part < parts_of(type); part++) {
        uint64_t word = 0;
        memcpy(&word, value + (size_t)part * size, size);
        status = msc_call_add_word(session, word);
    }
    return status;
}

static msc_status encode_array(msc_session *session, const msc_type *type, const msc_array *array) {
    if (array->dtype != type->dtype) {
        return msc_refuse(session, "TypeError", type, "must be an array of %s, not of %s", dtype_name(type->dtype),
                          dtype_name(array->dtype));
    }
    return msc_call_add_array(session, type, array->data, array->rank, array->shape, array->strides, false, NULL);
}

static msc_status encode_value(msc_session *session, const msc_type *type, const void *value) {
    const msc_type *items = type->items;
    msc_status status = MSC_OK;
    if (type->kind != MSC_KIND_NONE && !value) return msc_refuse(session, "ValueError", type, "is a null pointer");
    switch ((msc_kind)type->kind) {
    case MSC_KIND_NONE: break;
    case MSC_KIND_NUMBER:
    case MSC_KIND_SCALAR: return encode_scalar(session, type, value);
    case MSC_KIND_STR:
    case MSC_KIND_BYTES: return msc_call_add_text(session, type, *(const msc_text *)value, NULL);
    case MSC_KIND_ARRAY: return encode_array(session, type, value);
    case MSC_KIND_TUPLE:
    case MSC_KIND_FIXED_DICT:
    case MSC_KIND_RECORD:
        for (int32_t at = 0; !status && at < type->count; at++) {
            status = encode_value(session, &items[at], (const char *)value + items[at].offset);
        }
        break;
    case MSC_KIND_LIST:
    case MSC_KIND_SET:
    case MSC_KIND_DICT: {
        msc_sequence sequence;
        memcpy(&sequence, value, sizeof sequence);
        if (sequence.count < 0 || (sequence.count && !sequence.items)) {
            return msc_refuse(session, "ValueError", type, "has a negative count or no items");
        }
        status = msc_call_add_word(session, (uint64_t)sequence.count);
        for (int64_t at = 0; !status && at < sequence.count; at++) {
            status = encode_value(session, items, (const char *)sequence.items + at * items->size);
        }
        break;
    }
    case MSC_KIND_UNION: {
        int64_t which = *(const int64_t *)value;
        if (which < 0 || which >= type->count) {
            return msc_refuse(session, "ValueError", type, "must have `which` between 0 and %d", type->count - 1);
        }
        if ((status = msc_call_add_word(session, (uint64_t)which))) return status;
        return encode_value(session, &items[which], (const char *)value + items[which].offset);
    }
    }
    return status;
}

static void *zeroed(msc_session *session, int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size); /* never empty, and text gets its NUL */
    if (!memory) msc_fail_for_memory(session, count * (int64_t)size);
    return memory;
}

/* `value` starts as zeros, and is fit for msc_api_release wherever this stops. */
static bool decode_value(msc_session *session, const msc_type *type, const uint64_t **words, char *value) {
    const msc_type *items = type->items;
    bool fine = true;
    switch ((msc_kind)type->kind) {
    case MSC_KIND_NONE: break;
    case MSC_KIND_NUMBER:
    case MSC_KIND_SCALAR:
        for (size_t size = type->size / (size_t)parts_of(type), at = 0; at < type->size; at += size) {
            memcpy(value + at, (*words)++, size);
        }
        break;
    case MSC_KIND_STR:
    case MSC_KIND_BYTES: {
        const msc_block *block = (msc_block *)(uintptr_t)*(*words)++;
        char *text = zeroed(session, block->bytes, 1);
        if (!text) return false;
        *(msc_text *)value = (msc_text){memcpy(text, block->data, (size_t)block->bytes), block->bytes};
        break;
    }
    case MSC_KIND_ARRAY:
        fine = msc_call_take_array(session, type, *words, (msc_array *)value, NULL) == MSC_OK;
        *words += msc_array_result_words(type);
        break;
    case MSC_KIND_TUPLE:
    case MSC_KIND_FIXED_DICT:
    case MSC_KIND_RECORD:
        for (int32_t at = 0; fine && at < type->count; at++) {
            fine = decode_value(session, &items[at], words, value + items[at].offset);
        }
        break;
    case MSC_KIND_LIST:
    case MSC_KIND_SET:
    case MSC_KIND_DICT: {
        msc_sequence sequence = {(int64_t)*(*words)++, NULL};
        if (!(sequence.items = zeroed(session, sequence.count, items->size))) return false;
        memcpy(value, &sequence, sizeof sequence);
        for (int64_t at = 0; fine && at < sequence.count; at++) {
            fine = decode_value(session, items, words, (char *)sequence.items + at * items->size);
        }
        break;
    }
    case MSC_KIND_UNION: {
        int64_t which = *(int64_t *)value = (int64_t)*(*words)++;
        return decode_value(session, &items[which], words, value + items[which].offset);
    }
    }
    return fine;
}

static void release_value(const msc_type *type, char *value) {
    const msc_type *items = type->items;
    switch ((msc_kind)type->kind) {
    case MSC_KIND_NONE:
    case MSC_KIND_NUMBER:
    case MSC_KIND_SCALAR: break;
    case MSC_KIND_STR:
    case MSC_KIND_BYTES: free((void *)((msc_text *)value)->data); break;
    case MSC_KIND_ARRAY: msc_release_owner(((msc_array *)value)->owner); break;
    case MSC_KIND_TUPLE:
    case MSC_KIND_FIXED_DICT:
    case MSC_KIND_RECORD:
        for (int32_t at = 0; at < type->count; at++) release_value(&items[at], value + items[at].offset);
        break;
    case MSC_KIND_LIST:
    case MSC_KIND_SET:
    case MSC_KIND_DICT: {
        msc_sequence sequence;
        memcpy(&sequence, value, sizeof sequence);
        for (int64_t at = 0; at < sequence.count; at++) release_value(items, (char *)sequence.items + at * items->size);
        free(sequence.items);
        break;
    }
    case MSC_KIND_UNION: release_value(&items[*(int64_t *)value], value + items[*(int64_t *)value].offset); break;
    }
}

void msc_api_release(const msc_type *type, void *result) {
    if (!result) return;
    release_value(type, result);
    memset(result, 0, type->size);
}

msc_status msc_api_call(msc_session *session, const msc_export *export, const void *const *arguments, void *result,
                        msc_error *error) {
    if (result) memset(result, 0, export->outputs->size);
    if (!session) return msc_report(error, MSC_INVALID_ARGUMENT, "ValueError", "%s(): no context", export->name);
    pthread_mutex_lock(&session->turn);
    msc_call_begin(session, export);
    msc_status status = MSC_OK;
    for (int32_t at = 0; !status && at < export->parameters->count; at++) {
        status = encode_value(session, &export->parameters->items[at], arguments[at]);
    }
    if (!status) status = msc_call_run(session);

    const uint64_t *words = session->call.outputs.items;
    if (!status && result && !decode_value(session, export->outputs, &words, result)) {
        msc_api_release(export->outputs, result);
        status = MSC_OUT_OF_MEMORY;
    }
    if (status) {
        msc_status raised = msc_report_pending(session, error);
        if (status == MSC_RAISED) status = raised;
        if (error) error->status = status;
    }
    msc_call_end(session, NULL);
    pthread_mutex_unlock(&session->turn);
    return status;
}

msc_status msc_api_create(const msc_options *options, msc_session **created, msc_error *error) {
    if (!created) return msc_report(error, MSC_INVALID_ARGUMENT, "ValueError", "nowhere to put the context");
    return msc_session_open(options, NULL, created, error);
}

void msc_api_destroy(msc_session *session) { msc_session_close(session); }

void msc_api_statistics(msc_session *session, msc_statistics *statistics) {
    if (!session || !statistics) return;
    pthread_mutex_lock(&session->turn);
    msc_session_statistics(session, statistics);
    pthread_mutex_unlock(&session->turn);
}
