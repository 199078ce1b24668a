/* The loader's way to a model's parameters. It has made sure of the arguments' types. */
#include "extension.h"

static PyObject *none_unless_failed(const py_model *model, msc_status status, const msc_error *error) {
    return status ? (raise_error(model, error), NULL) : retained(Py_None);
}

PyObject *copy_parameter(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *capsule;
    const numpy_array *given;
    int index, write;
    py_model *model = PyArg_ParseTuple(args, "OiOp", &capsule, &index, &given, &write) ? model_in(capsule) : NULL;
    py_context *context = model ? acquire_context(model) : NULL;
    if (!context) return NULL;
    const msc_parameter *parameter = &model->host->model->parameters[index];
    msc_array array = msc_array_of(given->data, parameter->dtype, given->rank, given->shape);
    msc_error error;
    msc_status status = model->host->copy_parameter(context->session, parameter->name, &array, write, &error);
    release_context(model, context);
    return none_unless_failed(model, status, &error);
}

PyObject *use_checkpoint(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *capsule;
    const char *path;
    int load;
    py_model *model = PyArg_ParseTuple(args, "Oyp", &capsule, &path, &load) ? model_in(capsule) : NULL;
    py_context *context = model ? acquire_context(model) : NULL;
    if (!context) return NULL;
    msc_error error;
    void *thread_state = PyEval_SaveThread();
    msc_status status =
        (load ? model->host->load_parameters : model->host->save_parameters)(context->session, path, &error);
    PyEval_RestoreThread(thread_state);
    release_context(model, context);
    return none_unless_failed(model, status, &error);
}
