/* The Python function of one export: picks a signature, makes the call, and returns or raises.

   Arguments that already have their exact types never reach Python code. Any others go to the loader's `bind`, which
   converts them or raises the error that explains them. */
#include <stdlib.h>
#include <string.h>

#include "extension.h"

typedef struct py_signature {
    const msc_export *export;
    PyObject *names, *defaults, *updated; /* a tuple of interned str, a dict by name, and a tuple of positions */
} py_signature;

/* The state of the module object that is the function's `self`, which makes it print and pickle as a plain function. */
typedef struct py_function {
    PyMethodDef definition;
    PyObject *description; /* the arguments of new_function, which own everything that is borrowed here */
    py_model *model;
    PyObject *bind, *write_back;
    Py_ssize_t count;
    py_signature *signatures;
} py_function;

typedef struct py_arguments {
    PyObject *const *values;
    Py_ssize_t positional;
    PyObject *keywords; /* a tuple that names the values after the positional ones, or NULL */
    Py_ssize_t keyword_count;
} py_arguments;

/* The borrowed value of parameter `at`, or NULL. Counts the keyword if it uses one. */
static PyObject *argument_at(const py_signature *signature, const py_arguments *arguments, Py_ssize_t at,
                             Py_ssize_t *keywords_used) {
    if (at < arguments->positional) return arguments->values[at];
    PyObject *name = PyTuple_GetItem(signature->names, at);
    for (Py_ssize_t index = 0; index < arguments->keyword_count; index++) {
        if (PyTuple_GetItem(arguments->keywords, index) != name) continue;
        ++*keywords_used;
        return arguments->values[arguments->positional + index];
    }
    return PyDict_GetItem(signature->defaults, name);
}

/* With `converted`, a tuple from `bind`, that stands in for `arguments`. */
static bool encode_arguments(const py_function *function, const py_signature *signature, msc_session *session,
                             const py_arguments *arguments, PyObject *converted) {
    const msc_type *parameters = signature->export->parameters;
    Py_ssize_t keywords_used = 0;
    for (int32_t at = 0; at < parameters->count; at++) {
        PyObject *value =
            converted ? PyTuple_GetItem(converted, at) : argument_at(signature, arguments, at, &keywords_used);
        if (!value || !encode_value(function->model, session, &parameters->items[at], value, function->count == 1)) {
            return false;
        }
    }
    return converted || (arguments->positional <= parameters->count && keywords_used == arguments->keyword_count);
}

/* What one attempt at a call left. Everything is owned, and nothing refers to the context any longer. */
typedef struct py_outcome {
    bool fitted;
    PyObject *result, *finals, *exception;
} py_outcome;

PyObject *pending_texts(const msc_session *session) {
    msc_block **slots = session->pending->data;
    const msc_block *kind = slots[MSC_EXCEPTION_KIND], *message = slots[MSC_EXCEPTION_MESSAGE];
    const msc_block *place = slots[MSC_EXCEPTION_PLACE];
    return Py_BuildValue("NNN", PyBytes_FromStringAndSize(kind->data, kind->bytes),
                         PyBytes_FromStringAndSize(message->data, message->bytes),
                         PyBytes_FromStringAndSize(place->data, place->bytes));
}

static void collect(const py_model *model, const msc_export *export, py_context *context, msc_status status,
                    py_outcome *outcome) {
    msc_session *session = context->session;
    const uint64_t *words = session->call.outputs.items;
    const msc_type *result = export->outputs;
    if (export->updated_count) {
        /* The final values come first, even before an exception; but running out of memory may have cut them short. */
        msc_type finals = *export->outputs;
        finals.count = export->updated_count;
        result = &finals.items[finals.count];
        bool whole = !status || (session->call.outputs.count && !msc_pending_is(session, "MemoryError"));
        if (whole && !(outcome->finals = decode_value(model, session, &finals, &words))) return;
    }
    if (!status) {
        outcome->result = decode_value(model, session, result, &words);
    } else if (context->host_error[0] &&
               (msc_pending_is(session, "OSError") || msc_pending_is(session, "KeyboardInterrupt"))) {
        PyErr_Restore(context->host_error[0], context->host_error[1], context->host_error[2]);
        memset(context->host_error, 0, sizeof context->host_error);
    } else {
        outcome->exception = pending_texts(session);
    }
}

static void release_handle(void *handle) { Py_DecRef(handle); }

static py_outcome attempt(const py_function *function, const py_signature *signature, const py_arguments *arguments,
                          PyObject *converted) {
    py_model *model = function->model;
    py_context *context = acquire_context(model);
    if (!context) return (py_outcome){.fitted = true};
    msc_session *session = context->session;
    model->host->begin(session, signature->export);

    py_outcome outcome = {0};
    if (encode_arguments(function, signature, session, arguments, converted)) {
        context->thread_state = PyEval_SaveThread();
        msc_status status = model->host->run(session);
        PyEval_RestoreThread(context->thread_state);
        context->thread_state = NULL;
        outcome.fitted = converted || status != MSC_INVALID_ARGUMENT;
        if (outcome.fitted) collect(model, signature->export, context, status, &outcome);
    } else if (converted && session->pending) {
        outcome = (py_outcome){.fitted = true, .exception = pending_texts(session)};
    }

    model->host->end(session, release_handle);
    if (context->host_error[0]) clear_host_error(context);
    release_context(model, context);
    return outcome;
}

static PyObject *given_values(const py_signature *signature, const py_arguments *arguments) {
    Py_ssize_t count = signature->export->parameters->count, keywords_used = 0;
    PyObject *given = PyTuple_New(count);
    for (Py_ssize_t at = 0; given && at < count; at++) {
        PyTuple_SetItem(given, at, retained(argument_at(signature, arguments, at, &keywords_used)));
    }
    return given;
}

/* `given` holds the caller's own objects by parameter; if it is NULL, they are those of `arguments`. */
static PyObject *conclude(const py_function *function, const py_signature *signature, const py_arguments *arguments,
                          PyObject *given, py_outcome outcome) {
    if (outcome.finals && !PyErr_Occurred()) {
        PyObject *targets = given ? retained(given) : given_values(signature, arguments);
        PyObject *done =
            PyObject_CallFunction(function->write_back, "NOO", targets, signature->updated, outcome.finals);
        if (!done) {
            Py_DecRef(outcome.result);
            Py_DecRef(outcome.exception);
            outcome.result = outcome.exception = NULL;
        }
        Py_DecRef(done);
    }
    Py_DecRef(outcome.finals);
    if (outcome.exception) raise_exception(function->model, outcome.exception);
    return outcome.result;
}

static PyObject *call_through_bind(const py_function *function, const py_arguments *arguments) {
    Py_ssize_t count = arguments->positional + arguments->keyword_count, index;
    PyObject *values = PyTuple_New(count), *converted, *given, *result = NULL;
    for (Py_ssize_t at = 0; values && at < count; at++) PyTuple_SetItem(values, at, retained(arguments->values[at]));
    PyObject *bound =
        PyObject_CallFunction(function->bind, "NO", values, arguments->keywords ? arguments->keywords : Py_None);
    if (bound && PyArg_ParseTuple(bound, "nOO", &index, &converted, &given)) {
        const py_signature *signature = &function->signatures[index];
        py_outcome outcome = attempt(function, signature, arguments, converted);
        result = outcome.fitted ? conclude(function, signature, arguments, given, outcome)
                                : PyErr_Format(PyExc_TypeError, "%s(): the arguments changed during the call",
                                               function->definition.name);
    }
    Py_DecRef(bound);
    return result;
}

static PyObject *call_function(PyObject *self, PyObject *const *values, Py_ssize_t positional, PyObject *keywords) {
    const py_function *function = PyModule_GetState(self);
    py_arguments arguments = {values, positional, keywords, keywords ? PyTuple_Size(keywords) : 0};
    for (Py_ssize_t index = 0; index < function->count; index++) {
        const py_signature *signature = &function->signatures[index];
        py_outcome outcome = attempt(function, signature, &arguments, NULL);
        if (outcome.fitted) return conclude(function, signature, &arguments, NULL, outcome);
    }
    return call_through_bind(function, &arguments);
}

bool assign_fields(py_model *model, const msc_type *type, PyObject *fields, Py_ssize_t *next) {
    msc_kind kind = type->kind;
    if (kind == MSC_KIND_FIXED_DICT || kind == MSC_KIND_RECORD || kind == MSC_KIND_CLOSURE ||
        kind == MSC_KIND_CONVERTED) {
        PyObject *pair = PyTuple_GetItem(fields, (*next)++);
        py_fields *own = fields_of(model, type);
        if (!pair || !PyArg_ParseTuple(pair, "OOO", &own->keys, &own->make, &own->only_class)) return false;
    }
    for (int32_t at = 0; type->items && at < type->count; at++) {
        if (!assign_fields(model, &type->items[at], fields, next)) return false;
    }
    return true;
}

static bool read_signature(py_model *model, PyObject *description, py_signature *signature) {
    Py_ssize_t index, next = 0;
    PyObject *fields;
    if (!PyArg_ParseTuple(description, "nOOOO", &index, &signature->names, &signature->defaults, &signature->updated,
                          &fields)) {
        return false;
    }
    signature->export = &model->host->model->exports[index];
    return assign_fields(model, signature->export->parameters, fields, &next) &&
           assign_fields(model, signature->export->outputs, fields, &next);
}

static void free_function(void *module) {
    py_function *function = PyModule_GetState(module);
    free(function->signatures);
    Py_DecRef(function->description);
}

static PyModuleDef function_state = {
    .head = {1}, .name = "msc_export", .state_size = sizeof(py_function), .free = free_function};

PyObject *new_function(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *holder = PyModule_Create2(&function_state, PYTHON_ABI_VERSION), *capsule, *module_name, *signatures;
    if (!holder) return NULL;
    py_function *function = PyModule_GetState(holder);
    function->description = retained(args);
    function->definition = (PyMethodDef){.function = call_function, .flags = METH_FASTCALL | METH_KEYWORDS};
    bool fine = PyArg_ParseTuple(args, "OOssO!OO", &capsule, &module_name, &function->definition.name,
                                 &function->definition.doc, &PyTuple_Type, &signatures, &function->bind,
                                 &function->write_back) &&
                (function->model = model_in(capsule));
    if (fine) {
        function->count = PyTuple_Size(signatures);
        function->signatures = calloc((size_t)function->count, sizeof(py_signature));
        fine = function->signatures || PyErr_NoMemory();
    }
    for (Py_ssize_t at = 0; fine && at < function->count; at++) {
        fine = read_signature(function->model, PyTuple_GetItem(signatures, at), &function->signatures[at]);
    }
    PyObject *result = fine ? PyCFunction_NewEx(&function->definition, holder, module_name) : NULL;
    Py_DecRef(holder);
    return result;
}
