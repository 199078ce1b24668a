/* A parameter is a writable global that has a name and a shape. */
#include "parameters.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device.h"
#include "errors.h"
#include "safetensors.h"
#include "shares.h"
#include "strided.h"

static const msc_parameter *parameter_named(const char *name) {
    for (int32_t at = 0; at < msc_the_model.parameter_count; at++) {
        if (strcmp(msc_the_model.parameters[at].name, name) == 0) return &msc_the_model.parameters[at];
    }
    return NULL;
}

static int32_t global_of(const msc_session *session, const msc_parameter *parameter) {
    return session->level->parameters[parameter - msc_the_model.parameters];
}

static msc_block *block_of(const msc_session *session, const msc_parameter *parameter) {
    return session->context.globals[global_of(session, parameter)];
}

/* Makes the host's copy the current one, as a GPU may have its own. */
static msc_status bring_home(msc_session *session, const msc_parameter *parameter, bool write, msc_error *error) {
    if (!msc_device_bring_home(session, block_of(session, parameter), write)) return MSC_OK;
    msc_status status = msc_report_pending(session, error);
    msc_call_end(session, NULL);
    return status;
}

typedef struct shape_text {
    char text[256];
} shape_text;

static shape_text spell_shape(int32_t rank, const int64_t *shape) {
    shape_text out = {"("};
    size_t used = 1;
    for (int32_t axis = 0; axis < rank && used < sizeof out.text - 32; axis++) {
        used += (size_t)sprintf(out.text + used, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    }
    strcpy(out.text + used, rank == 1 ? ",)" : ")");
    return out;
}

static bool same_shape(int32_t rank, const int64_t *shape, int32_t other_rank, const int64_t *other) {
    return rank == other_rank && memcmp(shape, other, sizeof *shape * (size_t)rank) == 0;
}

msc_status msc_parameter_copy(msc_session *session, const char *name, const msc_array *array, bool write,
                              msc_error *error) {
    const msc_parameter *parameter = parameter_named(name);
    if (!parameter) return msc_report(error, MSC_INVALID_ARGUMENT, "KeyError", "there is no parameter '%s'", name);
    if (array->dtype != parameter->dtype) {
        return msc_report(error, MSC_INVALID_ARGUMENT, "TypeError", "parameter '%s' is an array of %s, not of %s", name,
                          msc_dtype_name(parameter->dtype), msc_dtype_name(array->dtype));
    }
    if (!same_shape(parameter->rank, parameter->shape, array->rank, array->shape)) {
        return msc_report(error, MSC_INVALID_ARGUMENT, "ValueError", "parameter '%s' has the shape %s, not %s", name,
                          spell_shape(parameter->rank, parameter->shape).text,
                          spell_shape(array->rank < MSC_MAX_RANK ? array->rank : MSC_MAX_RANK, array->shape).text);
    }
    if (!array->data && msc_array_size(array)) {
        return msc_report(error, MSC_INVALID_ARGUMENT, "ValueError", "the array for '%s' has no data", name);
    }
    msc_status status = bring_home(session, parameter, write, error);
    int32_t global = global_of(session, parameter);
    void *whole;
    if (status || (status = msc_whole_open(session, global, !write, &whole, error))) return status;
    write ? msc_gather(whole, array) : msc_scatter(array, whole);
    if (write) msc_shares_set(session, global, whole);
    msc_whole_close(session, global, whole);
    return MSC_OK;
}

static msc_status report_errno(const char *action, const char *path, msc_error *error) {
    const char *kind = errno == ENOENT ? "FileNotFoundError" : errno == EACCES ? "PermissionError" : "OSError";
    return msc_report(error, MSC_LOAD_FAILED, kind, "cannot %s %s: %s", action, path, strerror(errno));
}

static msc_status write_checkpoint(msc_session *session, FILE *file, const char *path, msc_error *error) {
    const msc_parameter *first = msc_the_model.parameters, *end = first + msc_the_model.parameter_count;
    msc_tensors_begin(file);
    int64_t position = 0;
    for (const msc_parameter *each = first; each < end; each++) {
        msc_tensor tensor = msc_tensor_for(each, position);
        msc_tensors_add(file, &tensor, each == first);
        position = tensor.end;
    }
    bool fine = msc_tensors_finish(file);
    for (const msc_parameter *each = first; fine && each < end; each++) {
        msc_status status = bring_home(session, each, false, error);
        int32_t global = global_of(session, each);
        size_t bytes = (size_t)session->level->globals[global].bytes;
        void *whole;
        if (status || (status = msc_whole_open(session, global, true, &whole, error))) return status;
        fine = fwrite(whole, 1, bytes, file) == bytes;
        msc_whole_close(session, global, whole);
    }
    return fine && !fflush(file) && !fsync(fileno(file)) ? MSC_OK : report_errno("write", path, error);
}

msc_status msc_parameters_save(msc_session *session, const char *path, msc_error *error) {
    char *draft;
    if (asprintf(&draft, "%s.%ld.%p.part", path, (long)getpid(), (void *)session) < 0) {
        return msc_report(error, MSC_OUT_OF_MEMORY, "MemoryError", "no room to save");
    }
    FILE *file = fopen(draft, "wbe");
    msc_status status = file ? write_checkpoint(session, file, path, error) : report_errno("write", path, error);
    if (file && fclose(file) && !status) status = report_errno("write", path, error);
    if (!status && rename(draft, path)) status = report_errno("write", path, error);
    if (status && file) unlink(draft);
    free(draft);
    return status;
}

#define REFUSE_FILE(format, ...) \
    msc_report(error, MSC_LOAD_FAILED, "ValueError", "cannot load %s: " format, path, ##__VA_ARGS__)

/* Notes in `sources`, by the parameter's position, where the tensor's data is. */
static msc_status match_tensor(const msc_tensor *found, const msc_tensor_reader *reader, const char **sources,
                               const char *path, msc_error *error) {
    const char *name = found->name;
    const msc_parameter *parameter = parameter_named(name);
    if (!parameter) return REFUSE_FILE("the model has no parameter '%s'", name);
    msc_tensor wanted = msc_tensor_for(parameter, found->begin);
    if (strcmp(found->dtype, wanted.dtype)) return REFUSE_FILE("'%s' is %s, not %s", name, found->dtype, wanted.dtype);
    if (!same_shape(found->rank, found->shape, wanted.rank, wanted.shape)) {
        return REFUSE_FILE("'%s' has the shape %s, not %s", name, spell_shape(found->rank, found->shape).text,
                           spell_shape(wanted.rank, wanted.shape).text);
    }
    if (found->end != wanted.end) return REFUSE_FILE("the offsets of '%s' do not fit its shape", name);
    if (found->end > reader->data_bytes) return REFUSE_FILE("it is truncated, within '%s'", name);
    const char **source = &sources[parameter - msc_the_model.parameters];
    if (*source) return REFUSE_FILE("it has '%s' twice", name);
    *source = reader->data + found->begin;
    return MSC_OK;
}

static msc_status load_mapped(msc_session *session, const char *bytes, int64_t size, const char *path,
                              msc_error *error) {
    const msc_parameter *parameters = msc_the_model.parameters;
    int32_t count = msc_the_model.parameter_count;
    const char **sources = calloc((size_t)count + 1, sizeof *sources);
    if (!sources) return msc_report(error, MSC_OUT_OF_MEMORY, "MemoryError", "no room to load");
    msc_tensor_reader reader;
    msc_tensor tensor;
    msc_status status = MSC_OK;
    msc_tensors_open(&reader, bytes, size);
    while (!status && msc_tensors_next(&reader, &tensor)) status = match_tensor(&tensor, &reader, sources, path, error);
    if (!status && reader.fault) status = REFUSE_FILE("%s", reader.fault);
    for (int32_t at = 0; !status && at < count; at++) {
        status = sources[at] ? bring_home(session, &parameters[at], true, error)
                             : REFUSE_FILE("it lacks the parameter '%s'", parameters[at].name);
    }
    for (int32_t at = 0; !status && at < count; at++) {
        msc_shares_set(session, global_of(session, &parameters[at]), sources[at]);
    }
    free(sources);
    return status;
}

msc_status msc_parameters_load(msc_session *session, const char *path, msc_error *error) {
    struct stat facts;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return report_errno("read", path, error);
    const char *bytes = MAP_FAILED;
    msc_status status = MSC_OK;
    if (fstat(file, &facts)) {
        status = report_errno("read", path, error);
    } else if (!S_ISREG(facts.st_mode) || !facts.st_size) {
        status = REFUSE_FILE("it is empty, or not a regular file");
    } else if ((bytes = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0)) == MAP_FAILED) {
        status = report_errno("read", path, error);
    }
    close(file);
    if (status) return status;
    status = load_mapped(session, bytes, facts.st_size, path, error);
    munmap((void *)bytes, (size_t)facts.st_size);
    return status;
}
