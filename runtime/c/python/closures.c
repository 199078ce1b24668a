/* Wraps the handle of a returned closure in a capsule, which drops it when Python does. */
#include "extension.h"

#define CLOSURE_CAPSULE "msc closure"

const msc_closure *closure_in(PyObject *value) {
    return PyCapsule_IsValid(value, CLOSURE_CAPSULE) ? PyCapsule_GetPointer(value, CLOSURE_CAPSULE) : NULL;
}

/* A model with closures has state, and so one context. If a call has it, that call sweeps when it ends. */
static void drop_closure_capsule(PyObject *capsule) {
    PyObject *owner = PyCapsule_GetContext(capsule);
    py_model *model = model_in(owner);
    model->host->drop_closure(PyCapsule_GetPointer(capsule, CLOSURE_CAPSULE), false);
    if (PyThread_acquire_lock(model->turn, 0)) {
        model->host->end(model->contexts->session, NULL);
        PyThread_release_lock(model->turn);
    }
    Py_DecRef(owner);
}

PyObject *wrap_closure(const py_model *model, msc_session *session, const msc_type *type, uint64_t word) {
    msc_closure *closure = model->host->new_closure(session, type, word);
    if (!closure) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(closure, CLOSURE_CAPSULE, drop_closure_capsule);
    if (!capsule) return model->host->drop_closure(closure, false), NULL;
    PyCapsule_SetContext(capsule, retained(model->capsule));
    return capsule;
}
