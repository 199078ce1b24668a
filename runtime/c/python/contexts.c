/* Lends a model's contexts to Python threads, and connects them to sys.stdout and to signal handlers. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "extension.h"

enum { MILLISECONDS_BETWEEN_SIGNAL_CHECKS = 100 }; /* each may have to wait for the GIL */

static int64_t forks; /* that this process descends from */

static void count_fork(void) { forks++; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

void clear_host_error(py_context *context) {
    for (int part = 0; part < 3; part++) {
        Py_DecRef(context->host_error[part]);
        context->host_error[part] = NULL;
    }
}

void keep_host_error(py_context *context) {
    PyObject *error[3];
    PyErr_Fetch(&error[0], &error[1], &error[2]);
    clear_host_error(context);
    memcpy(context->host_error, error, sizeof error);
}

static int run_signal_handlers(void *user) {
    py_context *context = user;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1000000;
    if (!context->thread_state || now - context->signals_checked_at < MILLISECONDS_BETWEEN_SIGNAL_CHECKS) return 0;
    context->signals_checked_at = now;
    PyEval_RestoreThread(context->thread_state);
    bool raised = PyErr_CheckSignals();
    if (raised) keep_host_error(context);
    context->thread_state = PyEval_SaveThread();
    return raised;
}

static int print_to_stdout(void *user, const char *text, size_t size) {
    py_context *context = user;
    if (context->thread_state) PyEval_RestoreThread(context->thread_state);
    PyObject *file = retained(PySys_GetObject("stdout"));
    PyObject *string = PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "surrogatepass");
    bool failed = !string || (file && file != Py_None && PyFile_WriteObject(string, file, Py_PRINT_RAW));
    if (failed) keep_host_error(context);
    Py_DecRef(string);
    Py_DecRef(file);
    if (context->thread_state) context->thread_state = PyEval_SaveThread();
    return failed;
}

/* Takes over the reference to `kind_message_place`, a tuple of three bytes objects; NULL means that it has raised. */
void raise_exception(const py_model *model, PyObject *kind_message_place) {
    PyObject *exception = kind_message_place ? PyObject_CallObject(model->make_exception, kind_message_place) : NULL;
    if (exception) PyErr_SetObject(exception->type, exception);
    Py_DecRef(exception);
    Py_DecRef(kind_message_place);
}

void raise_error(const py_model *model, const msc_error *error) {
    raise_exception(model, Py_BuildValue("yyy", error->kind, error->message, error->place));
}

static msc_options options_for(const py_model *model, py_context *context) {
    msc_options options = model->settings;
    options.print = print_to_stdout;
    options.cancelled = run_signal_handlers;
    options.user = context;
    context->settings_version = model->settings_version;
    return options;
}

static bool add_context(py_model *model, const char *weights_path) {
    py_context *context = calloc(1, sizeof *context);
    if (!context) return PyErr_NoMemory();
    msc_options options = options_for(model, context);
    options.weights_path = weights_path;
    msc_error error;
    const msc_session *sibling = model->contexts ? model->contexts->session : NULL;
    msc_status status = model->host->open(&options, sibling, &context->session, &error);
    clear_host_error(context);
    if (status) {
        free(context);
        raise_error(model, &error);
        return false;
    }
    context->model = model;
    context->session->answer = answer_from_python;
    context->next = model->contexts;
    context->next_idle = model->idle;
    model->contexts = model->idle = context;
    return true;
}

bool open_contexts(py_model *model, const char *weights_path) {
    if (model->host->model->has_state && !(model->turn = PyThread_allocate_lock())) return PyErr_NoMemory();
    return add_context(model, weights_path);
}

static bool take_turn(py_model *model) {
    unsigned long thread = PyThread_get_thread_ident();
    if (!PyThread_acquire_lock(model->turn, 0)) {
        if (model->holder_forks != forks) {
            return PyErr_Format(PyExc_RuntimeError,
                                "the process was forked while a call was changing this model's state");
        }
        if (model->holder == thread) {
            return PyErr_Format(PyExc_RuntimeError, "a model that has state cannot be called from within its own call");
        }
        void *thread_state = PyEval_SaveThread();
        PyThread_acquire_lock(model->turn, 1);
        PyEval_RestoreThread(thread_state);
    }
    model->holder = thread;
    model->holder_forks = forks;
    return true;
}

py_context *acquire_context(py_model *model) {
    if (model->turn ? !take_turn(model) : !model->idle && !add_context(model, NULL)) return NULL;
    py_context *context = model->idle;
    model->idle = context->next_idle;
    if (context->settings_version != model->settings_version) {
        msc_options options = options_for(model, context);
        model->host->configure(context->session, &options);
    }
    return context;
}

void release_context(py_model *model, py_context *context) {
    context->next_idle = model->idle;
    model->idle = context;
    model->holder = 0;
    if (model->turn) PyThread_release_lock(model->turn);
}

void close_contexts(py_model *model) {
    for (py_context *context = model->contexts, *next; context; context = next) {
        next = context->next;
        model->host->close(context->session);
        free(context);
    }
    if (model->turn) PyThread_free_lock(model->turn);
}
