/* Runs the Python function that is connected to a callback. The loader's code picks it and checks what it returns. */
#include "extension.h"

/* `outcome` is (result,); or (kind, message, place) for an exception. */
static msc_status pass_outcome(const py_model *model, msc_session *session, const msc_type *type, PyObject *outcome) {
    const char *kind, *message, *place;
    if (PyTuple_Size(outcome) > 1) {
        if (PyArg_ParseTuple(outcome, "yyy", &kind, &message, &place)) {
            model->host->fail(&session->context, kind, place, message, NULL);
        }
        return MSC_RAISED;
    }
    bool encoded = encode_value(model, session, type, PyTuple_GetItem(outcome, 0), false);
    msc_status status = encoded ? model->host->keep_arguments(session) : MSC_RAISED;
    const msc_argument *arguments = session->call.arguments.items;
    for (int64_t index = 0; index < session->call.arguments.count; index++) Py_DecRef(arguments[index].handle);
    return status;
}

msc_status answer_from_python(msc_session *session, int32_t index) {
    py_context *context = session->user;
    const py_model *model = context->model;
    const msc_export *reversed = &model->host->model->callbacks[index].reversed;
    PyEval_RestoreThread(context->thread_state);
    const uint64_t *words = session->call.outputs.items;
    PyObject *answer = PyTuple_GetItem(PyTuple_GetItem(model->callbacks, index), 0);
    PyObject *arguments = decode_value(model, session, reversed->outputs, &words);
    PyObject *outcome = arguments ? PyObject_CallObject(answer, arguments) : NULL;
    msc_status status = outcome ? pass_outcome(model, session, reversed->parameters->items, outcome) : MSC_RAISED;
    Py_DecRef(arguments);
    Py_DecRef(outcome);
    if (PyErr_Occurred()) keep_host_error(context);
    if (status && !session->pending) model->host->fail(&session->context, "OSError", "", "a callback failed", NULL);
    context->thread_state = PyEval_SaveThread();
    return status;
}
