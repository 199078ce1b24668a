/* As much of JSON as a safetensors header uses. The reader trusts nothing in the file. */
#include "safetensors.h"

#include <inttypes.h>
#include <string.h>

msc_tensor msc_tensor_for(const msc_parameter *parameter, int64_t begin) {
    static const char dtypes[][5] = {"BOOL", "I8",  "I16", "I32", "I64", "U8",  "U16",
                                     "U32",  "U64", "F16", "F32", "F64", "F32", "F64"};
    msc_tensor tensor = {.rank = parameter->rank, .begin = begin};
    snprintf(tensor.name, sizeof tensor.name, "%s", parameter->name);
    strcpy(tensor.dtype, dtypes[parameter->dtype]);
    int64_t bytes = msc_itemsize(parameter->dtype);
    for (int32_t axis = 0; axis < parameter->rank; axis++) bytes *= tensor.shape[axis] = parameter->shape[axis];
    if (msc_is_complex(parameter->dtype)) tensor.shape[tensor.rank++] = 2;
    tensor.end = begin + bytes;
    return tensor;
}

void msc_tensors_begin(FILE *file) { fputs("        {", file); }

void msc_tensors_add(FILE *file, const msc_tensor *tensor, bool is_first) {
    fputs(is_first ? "\"" : ",\"", file);
    for (const unsigned char *c = (const unsigned char *)tensor->name; *c; c++) {
        fprintf(file, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    }
    fprintf(file, "\":{\"dtype\":\"%s\",\"shape\":[", tensor->dtype);
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        fprintf(file, "%s%" PRId64, axis ? "," : "", tensor->shape[axis]);
    fprintf(file, "],\"data_offsets\":[%" PRId64 ",%" PRId64 "]}", tensor->begin, tensor->end);
}

bool msc_tensors_finish(FILE *file) {
    fputc('}', file);
    fprintf(file, "%*s", (int)(-ftell(file) & 7), "");
    int64_t length = ftell(file) - 8; /* every target is little-endian */
    return !fseek(file, 0, SEEK_SET) && fwrite(&length, 8, 1, file) && !fseek(file, 0, SEEK_END) && !ferror(file);
}

/* After a fault there is nothing more to read, so every loop ends. */
static bool malformed(msc_tensor_reader *reader) {
    if (!reader->fault) reader->fault = "its header is not that of a safetensors file";
    reader->next = reader->data;
    return false;
}

static int next_byte(msc_tensor_reader *reader) {
    return reader->next < reader->data ? (unsigned char)*reader->next++ : malformed(reader);
}

static void skip_spaces(msc_tensor_reader *reader) {
    while (reader->next < reader->data && memchr(" \t\r\n", *reader->next, 4)) reader->next++;
}

static bool accept_mark(msc_tensor_reader *reader, char mark) {
    skip_spaces(reader);
    bool found = reader->next < reader->data && *reader->next == mark;
    reader->next += found;
    return found;
}

static bool expect_mark(msc_tensor_reader *reader, char mark) { return accept_mark(reader, mark) || malformed(reader); }

/* Whether an object or array has another item; it takes the comma before that, or else `closer`. */
static bool has_item(msc_tensor_reader *reader, bool is_first, char closer) {
    return !reader->fault && !accept_mark(reader, closer) && (is_first || expect_mark(reader, ','));
}

static uint32_t read_hex(msc_tensor_reader *reader) {
    static const char digits[] = "0123456789abcdef0123456789ABCDEF";
    uint32_t code = 0;
    for (int count = 0; count < 4; count++) {
        const char *digit = memchr(digits, next_byte(reader), sizeof digits - 1);
        code = code << 4 | (digit ? (uint32_t)(digit - digits) & 15 : malformed(reader));
    }
    return code;
}

/* The character that follows a backslash. */
static uint32_t read_escape(msc_tensor_reader *reader) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    int letter = next_byte(reader);
    const char *simple = memchr(letters, letter, sizeof letters - 1);
    if (letter != 'u') return simple ? (uint32_t)meanings[simple - letters] : malformed(reader);
    uint32_t code = read_hex(reader);
    if (code >> 10 != 0xD800 >> 10) return code;
    if (next_byte(reader) != '\\' || next_byte(reader) != 'u') return malformed(reader);
    return 0x10000 + ((code & 0x3FF) << 10 | (read_hex(reader) & 0x3FF));
}

static size_t encode_utf8(uint32_t code, char *out) {
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t at = size - 1; at > 0; at--, code >>= 6) out[at] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(size == 1 ? code : 0xFF00u >> size | code);
    return size;
}

/* With no `room`, only skips it. */
static void read_string(msc_tensor_reader *reader, char *out, size_t room) {
    size_t used = 0;
    expect_mark(reader, '"');
    for (int byte; (byte = next_byte(reader)) != '"' && !reader->fault;) {
        char piece[4] = {(char)byte};
        size_t size = byte == '\\' ? encode_utf8(read_escape(reader), piece) : 1;
        if (!room) continue;
        if (!*piece || used + size >= room) {
            malformed(reader);
        } else {
            memcpy(out + used, piece, size);
            used += size;
        }
    }
    if (room) out[used] = 0;
}

static int64_t read_size(msc_tensor_reader *reader) {
    skip_spaces(reader);
    const char *start = reader->next;
    int64_t size = 0;
    while (reader->next < reader->data && (unsigned)(*reader->next - '0') < 10 && reader->next - start < 18) {
        size = 10 * size + (*reader->next++ - '0');
    }
    return reader->next > start ? size : malformed(reader);
}

static int32_t read_sizes(msc_tensor_reader *reader, int64_t *sizes, int32_t room) {
    int32_t count = 0;
    expect_mark(reader, '[');
    while (has_item(reader, !count, ']') && (count < room || malformed(reader))) sizes[count++] = read_size(reader);
    return count;
}

static void skip_metadata(msc_tensor_reader *reader) {
    expect_mark(reader, '{');
    for (bool is_first = true; has_item(reader, is_first, '}'); is_first = false) {
        read_string(reader, NULL, 0);
        expect_mark(reader, ':');
        read_string(reader, NULL, 0);
    }
}

static bool read_tensor(msc_tensor_reader *reader, msc_tensor *tensor) {
    int64_t offsets[2] = {0, 0};
    int32_t offset_count = 0;
    *tensor->dtype = 0;
    tensor->rank = -1;
    expect_mark(reader, '{');
    for (bool is_first = true; has_item(reader, is_first, '}'); is_first = false) {
        char key[16];
        read_string(reader, key, sizeof key);
        expect_mark(reader, ':');
        if (strcmp(key, "dtype") == 0) {
            read_string(reader, tensor->dtype, sizeof tensor->dtype);
        } else if (strcmp(key, "shape") == 0) {
            tensor->rank = read_sizes(reader, tensor->shape, MSC_MAX_RANK + 1);
        } else if (strcmp(key, "data_offsets") == 0) {
            offset_count = read_sizes(reader, offsets, 2);
        } else {
            malformed(reader);
        }
    }
    tensor->begin = offsets[0];
    tensor->end = offsets[1];
    return (!reader->fault && *tensor->dtype && tensor->rank >= 0 && offset_count == 2) || malformed(reader);
}

void msc_tensors_open(msc_tensor_reader *reader, const char *file, int64_t size) {
    uint64_t length = 0;
    if (size >= 8) memcpy(&length, file, 8);
    if (size < 8 || length > (uint64_t)size - 8) {
        *reader = (msc_tensor_reader){.fault = "it is truncated, or is not a safetensors file"};
        return;
    }
    *reader = (msc_tensor_reader){file + 8, file + 8 + length, size - 8 - (int64_t)length, false, NULL};
    expect_mark(reader, '{');
}

bool msc_tensors_next(msc_tensor_reader *reader, msc_tensor *tensor) {
    while (has_item(reader, !reader->has_begun, '}')) {
        reader->has_begun = true;
        read_string(reader, tensor->name, sizeof tensor->name);
        expect_mark(reader, ':');
        if (strcmp(tensor->name, "__metadata__")) return read_tensor(reader, tensor);
        skip_metadata(reader);
    }
    if (!reader->fault) skip_spaces(reader);
    return reader->next < reader->data && malformed(reader);
}
