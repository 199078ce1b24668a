/* Converts between the C API's typed values and the words of a call, guided by the model's type tables. */
#include "values.h"

#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "errors.h"
#include "strided.h"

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
        return msc_refuse(session, "TypeError", type, "must be an array of %s, not of %s", msc_dtype_name(type->dtype),
                          msc_dtype_name(array->dtype));
    }
    return msc_call_add_array(session, type, array->data, array->rank, array->shape, array->strides, false, NULL);
}

msc_status msc_encode_value(msc_session *session, const msc_type *type, const void *value) {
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
    case MSC_KIND_CONVERTED: return msc_encode_value(session, items, value);
    case MSC_KIND_RECURSIVE:
    case MSC_KIND_REFERENCE: break; /* only results have these */
    case MSC_KIND_CLOSURE: return msc_call_add_closure(session, type, *(msc_closure *const *)value);
    case MSC_KIND_TUPLE:
    case MSC_KIND_FIXED_DICT:
    case MSC_KIND_RECORD:
        for (int32_t at = 0; !status && at < type->count; at++) {
            status = msc_encode_value(session, &items[at], (const char *)value + items[at].offset);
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
            status = msc_encode_value(session, items, (const char *)sequence.items + at * items->size);
        }
        break;
    }
    case MSC_KIND_UNION: {
        int64_t which = *(const int64_t *)value;
        if (which < 0 || which >= type->count) {
            return msc_refuse(session, "ValueError", type, "must have `which` between 0 and %d", type->count - 1);
        }
        if ((status = msc_call_add_word(session, (uint64_t)which))) return status;
        return msc_encode_value(session, &items[which], (const char *)value + items[which].offset);
    }
    }
    return status;
}

static void *zeroed(msc_session *session, int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size); /* never empty, and text gets its NUL */
    if (!memory) msc_fail_for_memory(session, count * (int64_t)size);
    return memory;
}

bool msc_decode_value(msc_session *session, const msc_type *type, const uint64_t **words, char *value) {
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
    case MSC_KIND_CONVERTED:
    case MSC_KIND_RECURSIVE: return msc_decode_value(session, items, words, value);
    case MSC_KIND_REFERENCE:
        return (*(char **)value = zeroed(session, items->size, 1)) &&
               msc_decode_value(session, items, words, *(char **)value);
    case MSC_KIND_CLOSURE: return (*(msc_closure **)value = msc_closure_new(session, type, *(*words)++));
    case MSC_KIND_ARRAY:
        fine = msc_call_take_array(session, type, *words, (msc_array *)value, NULL) == MSC_OK;
        *words += msc_array_result_words(type);
        break;
    case MSC_KIND_TUPLE:
    case MSC_KIND_FIXED_DICT:
    case MSC_KIND_RECORD:
        for (int32_t at = 0; fine && at < type->count; at++) {
            fine = msc_decode_value(session, &items[at], words, value + items[at].offset);
        }
        break;
    case MSC_KIND_LIST:
    case MSC_KIND_SET:
    case MSC_KIND_DICT: {
        msc_sequence sequence = {(int64_t)*(*words)++, NULL};
        if (!(sequence.items = zeroed(session, sequence.count, items->size))) return false;
        memcpy(value, &sequence, sizeof sequence);
        for (int64_t at = 0; fine && at < sequence.count; at++) {
            fine = msc_decode_value(session, items, words, (char *)sequence.items + at * items->size);
        }
        break;
    }
    case MSC_KIND_UNION: {
        int64_t which = *(int64_t *)value = (int64_t)*(*words)++;
        return msc_decode_value(session, &items[which], words, value + items[which].offset);
    }
    }
    return fine;
}

void msc_release_value(const msc_type *type, char *value) {
    const msc_type *items = type->items;
    switch ((msc_kind)type->kind) {
    case MSC_KIND_NONE:
    case MSC_KIND_NUMBER:
    case MSC_KIND_SCALAR: break;
    case MSC_KIND_STR:
    case MSC_KIND_BYTES: free((void *)((msc_text *)value)->data); break;
    case MSC_KIND_ARRAY: msc_release_owner(((msc_array *)value)->owner); break;
    case MSC_KIND_CONVERTED:
    case MSC_KIND_RECURSIVE: msc_release_value(items, value); break;
    case MSC_KIND_REFERENCE:
        if (*(char **)value) msc_release_value(items, *(char **)value);
        free(*(char **)value);
        break;
    case MSC_KIND_CLOSURE: msc_closure_drop(*(msc_closure **)value, true); break;
    case MSC_KIND_TUPLE:
    case MSC_KIND_FIXED_DICT:
    case MSC_KIND_RECORD:
        for (int32_t at = 0; at < type->count; at++) msc_release_value(&items[at], value + items[at].offset);
        break;
    case MSC_KIND_LIST:
    case MSC_KIND_SET:
    case MSC_KIND_DICT: {
        msc_sequence sequence;
        memcpy(&sequence, value, sizeof sequence);
        for (int64_t at = 0; at < sequence.count; at++)
            msc_release_value(items, (char *)sequence.items + at * items->size);
        free(sequence.items);
        break;
    }
    case MSC_KIND_UNION: msc_release_value(&items[*(int64_t *)value], value + items[*(int64_t *)value].offset); break;
    }
}

bool msc_decode_into(msc_session *session, const msc_type *type, const uint64_t **words, char *value) {
    if (type->kind == MSC_KIND_ARRAY) {
        msc_array made, *buffer = (msc_array *)value;
        msc_call_view_array(type, *words, &made);
        *words += msc_array_result_words(type);
        bool fits = memcmp(made.shape, buffer->shape, sizeof(int64_t) * (size_t)made.rank) == 0;
        if (fits) msc_copy(buffer, &made);
        return fits || !msc_refuse(session, "ValueError", type, "does not have the result's shape");
    }
    if (!type->items) return msc_decode_value(session, type, words, value);
    bool fine = true;
    for (const msc_type *item = type->items; fine && item < type->items + type->count; item++) {
        fine = msc_decode_into(session, item, words, value + item->offset);
    }
    return fine;
}
