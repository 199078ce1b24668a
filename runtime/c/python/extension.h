/* What the parts of the Python extension share. Unless a comment says otherwise, the GIL guards all of it. */
#ifndef MSC_EXTENSION_H
#define MSC_EXTENSION_H

#include "../host.h"
#include "python_abi.h"

typedef struct numpy_api {
    PyObject *array_type;
    numpy_descr *descrs[MSC_C128 + 1];
    PyObject *(*new_scalar)(void *data, numpy_descr *, PyObject *base);
    void (*read_scalar)(PyObject *, void *data);
    PyObject *(*new_array)(PyObject *type, numpy_descr *, int rank, const int64_t *shape, const int64_t *strides,
                           void *data, int flags, PyObject *parent);
    int (*set_base)(PyObject *array, PyObject *base);
} numpy_api;

bool import_numpy(numpy_api *);
bool has_dtype(const numpy_array *, msc_dtype);

/* A context, with what the extension keeps for the call that is using it. */
typedef struct py_context {
    msc_session *session;
    struct py_model *model;
    struct py_context *next, *next_idle;
    int64_t settings_version;
    void *thread_state;         /* while the GIL is released */
    PyObject *host_error[3];    /* what sys.stdout.write or a signal handler raised */
    int64_t signals_checked_at; /* in milliseconds */
} py_context;

/* The Python objects that go with a fixed dict, record, closure or converted type. `make` makes a result. */
typedef struct py_fields {
    PyObject *keys, *make;
    PyObject *only_class; /* that an argument may have, or None */
} py_fields;

/* One loaded artifact. If it has state, it has one context and calls take turns; if not, one for each concurrent call.
 */
typedef struct py_model {
    const msc_host *host;
    numpy_api numpy;
    PyObject *capsule; /* which owns this */
    PyObject *make_exception;
    PyObject *callbacks; /* for each, the loader's function that answers it, and the fields of its types */
    PyObject *device_array, *extension; /* the loader's DeviceArray, or None without a GPU; and what it is made with */
    py_fields *fields; /* by position in the model's type table; borrowed from the functions that use them */
    py_context *contexts, *idle;
    msc_options settings;
    int64_t settings_version;
    void *turn; /* a lock, or NULL if there is no state */
    unsigned long holder;
    int64_t holder_forks;
} py_model;

/* `weights_path` is used for the first context only. These set a Python exception when they fail. */
bool open_contexts(py_model *, const char *weights_path);
py_context *acquire_context(py_model *);
void release_context(py_model *, py_context *);
void close_contexts(py_model *);
void raise_exception(const py_model *, PyObject *kind_message_place);
void raise_error(const py_model *, const msc_error *);
void clear_host_error(py_context *);
void keep_host_error(py_context *);

msc_status answer_from_python(msc_session *, int32_t callback);
/* A capsule with a handle on the record in `word`; and the handle in such a capsule, or NULL. */
PyObject *wrap_closure(const py_model *, msc_session *, const msc_type *, uint64_t word);
const msc_closure *closure_in(PyObject *);

/* Adds a value of exactly the type asked for, or of a wider number if `widen`. Never sets a Python exception: when it
   fails, the loader's Python code works out why. */
bool encode_value(const py_model *, msc_session *, const msc_type *, PyObject *, bool widen);
/* Takes back all but the first `arguments` and `inputs` of the call. */
void rewind_arguments(msc_session *, int64_t arguments, int64_t inputs);
PyObject *decode_value(const py_model *, msc_session *, const msc_type *, const uint64_t **words);

/* The kind, message and place of the pending exception. */
PyObject *pending_texts(const msc_session *);

PyObject *tuple_of_sizes(const int64_t *, int32_t count);
PyObject *consume_tensor(PyObject *self, PyObject *args);
PyObject *offer_tensor(PyObject *self, PyObject *args);

py_model *model_in(PyObject *capsule);
/* Gives each type within this one that has py_fields, depth first, the next item of `fields`. */
bool assign_fields(py_model *, const msc_type *, PyObject *fields, Py_ssize_t *next);
PyObject *copy_parameter(PyObject *self, PyObject *args);
PyObject *use_checkpoint(PyObject *self, PyObject *args);
PyObject *new_function(PyObject *self, PyObject *args);

static inline py_fields *fields_of(const py_model *model, const msc_type *type) {
    return &model->fields[type - model->host->model->types];
}

static inline PyObject *retained(PyObject *object) {
    Py_IncRef(object);
    return object;
}

#endif
