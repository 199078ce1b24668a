/* The extension module `_native`, which opens an artifact's library for the loader. It is the same for every model. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "extension.h"

#define MODEL_CAPSULE "msc model"

py_model *model_in(PyObject *capsule) { return PyCapsule_GetPointer(capsule, MODEL_CAPSULE); }

static void free_model(py_model *model) {
    close_contexts(model);
    Py_DecRef(model->make_exception);
    Py_DecRef(model->callbacks);
    Py_DecRef(model->device_array);
    Py_DecRef(model->extension);
    free(model->fields);
    free(model);
}

static void free_model_capsule(PyObject *capsule) { free_model(model_in(capsule)); }

static bool read_callbacks(py_model *model) {
    bool fine = true;
    for (int32_t index = 0; fine && index < model->host->model->callback_count; index++) {
        const msc_export *reversed = &model->host->model->callbacks[index].reversed;
        PyObject *fields = PyTuple_GetItem(PyTuple_GetItem(model->callbacks, index), 1);
        Py_ssize_t next = 0;
        fine = assign_fields(model, reversed->outputs, fields, &next) &&
               assign_fields(model, reversed->parameters, fields, &next);
    }
    return fine;
}

/* `draft` borrows its objects. */
static PyObject *new_model(const py_model *draft, const char *weights_path) {
    py_model *model = malloc(sizeof *model);
    if (!model) return PyErr_NoMemory();
    *model = *draft;
    Py_IncRef(model->make_exception);
    Py_IncRef(model->callbacks);
    Py_IncRef(model->device_array);
    Py_IncRef(model->extension);
    model->fields = calloc((size_t)model->host->model->type_count + 1, sizeof(py_fields));
    bool fine = (model->fields || PyErr_NoMemory()) && read_callbacks(model) && import_numpy(&model->numpy) &&
                open_contexts(model, weights_path);
    PyObject *capsule = fine ? PyCapsule_New(model, MODEL_CAPSULE, free_model_capsule) : NULL;
    if (!capsule) return free_model(model), NULL;
    return model->capsule = capsule;
}

static PyObject *open_model(PyObject *self, PyObject *args) {
    const char *library_path, *weights_path, *symbol, *build_id;
    py_model draft = {.extension = self, .settings = MSC_DEFAULT_OPTIONS};
    if (!PyArg_ParseTuple(args, "yyssOOO", &library_path, &weights_path, &symbol, &build_id, &draft.make_exception,
                          &draft.callbacks, &draft.device_array)) {
        return NULL;
    }
    void *library = dlopen(library_path, RTLD_NOW | RTLD_LOCAL);
    if (!library) return PyErr_Format(PyExc_ImportError, "%s", dlerror());
    const msc_host *(*get_host)(void) = dlsym(library, symbol);
    const msc_host *host = draft.host = get_host ? get_host() : NULL;
    bool matches = host && host->runtime_id == MSC_RUNTIME_ID && strcmp(host->model->build_id, build_id) == 0;
    return matches ? new_model(&draft, weights_path) : retained(Py_None);
}

static PyObject *chosen_cpu(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *capsule;
    py_model *model = PyArg_ParseTuple(args, "O", &capsule) ? model_in(capsule) : NULL;
    return model ? Py_BuildValue("s", model->contexts->session->level->cpu) : NULL;
}

static PyObject *configure_model(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *capsule;
    long long threads, recursion_limit, memory_limit;
    if (!PyArg_ParseTuple(args, "OLLL", &capsule, &threads, &recursion_limit, &memory_limit)) return NULL;
    py_model *model = model_in(capsule);
    if (!model) return NULL;
    model->settings.threads = threads;
    model->settings.recursion_limit = recursion_limit;
    model->settings.memory_limit = memory_limit;
    model->settings_version++;
    return retained(Py_None);
}

static PyObject *model_statistics(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *capsule;
    py_model *model = PyArg_ParseTuple(args, "O", &capsule) ? model_in(capsule) : NULL;
    if (!model) return NULL;
    /* Taking a context waits for a model with state to be idle, and applies any new settings. */
    py_context *taken = acquire_context(model);
    if (!taken) return NULL;
    release_context(model, taken);
    enum { FIELDS = sizeof(msc_statistics) / sizeof(int64_t) };
    union {
        msc_statistics named;
        int64_t fields[FIELDS];
    } total = {0}, own;
    for (const py_context *context = model->idle; context; context = context->next_idle) {
        model->host->statistics(context->session, &own.named);
        for (int field = 0; field < FIELDS; field++) total.fields[field] += own.fields[field];
    }
    total.named.threads = taken->session->threads;
    return tuple_of_sizes(total.fields, FIELDS);
}

static PyMethodDef module_methods[] = {
    {"open", open_model, METH_VARARGS,
     "open(library, weights, symbol, build_id, make_exception, callbacks, device_array): a model, or None"},
    {"function", new_function, METH_VARARGS,
     "function(model, module_name, name, doc, signatures, bind, write_back): the function of an export"},
    {"configure", configure_model, METH_VARARGS, "configure(model, threads, recursion_limit, memory_limit)"},
    {"statistics", model_statistics, METH_VARARGS, "statistics(model): the fields of msc_statistics"},
    {"cpu", chosen_cpu, METH_VARARGS, "cpu(model): the name of the level that it runs"},
    {"parameter", copy_parameter, METH_VARARGS, "parameter(model, index, contiguous_array, write)"},
    {"checkpoint", use_checkpoint, METH_VARARGS, "checkpoint(model, path, load)"},
    {"consume", consume_tensor, METH_VARARGS, "consume(capsule): owner, address, type, shape, strides, read_only"},
    {"offer", offer_tensor, METH_VARARGS,
     "offer(owner, address, type, shape + strides, read_only, versioned): a capsule"},
    {0},
};

static PyModuleDef module_definition = {.head = {1}, .name = "_native", .methods = module_methods};

__attribute__((visibility("default"))) PyObject *PyInit__native(void) { return PyModuleDef_Init(&module_definition); }
