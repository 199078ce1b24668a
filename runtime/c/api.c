/* The functions of the C API, without their types: each takes the context's turn, and reports through an msc_error. */
#include "api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "errors.h"
#include "parameters.h"
#include "values.h"

typedef struct msc_connection {
    msc_any_function function;
    void *user;
} msc_connection;

static msc_status refuse_null(const char *what, msc_error *error) {
    return msc_report(error, MSC_INVALID_ARGUMENT, "ValueError", "the %s is a null pointer", what);
}

void msc_api_release(const msc_type *type, void *result) {
    if (!result) return;
    msc_release_value(type, result);
    memset(result, 0, type->size);
}

static msc_status run_export(msc_session *session, const msc_export *export, const void *const *arguments, void *result,
                             bool into) {
    msc_status status = MSC_OK;
    for (int32_t at = 0; !status && at < export->parameters->count; at++) {
        status = msc_encode_value(session, &export->parameters->items[at], arguments[at]);
    }
    /* As a last argument, which the entry never reads, the buffers have their sizes and overlaps checked. */
    if (!status && into) status = msc_encode_value(session, export->buffers, result);
    if (!status) status = msc_call_run(session);
    if (status || !result) return status;

    const uint64_t *words = session->call.outputs.items;
    if (into) return msc_decode_into(session, export->buffers, &words, result) ? MSC_OK : MSC_RAISED;
    if (msc_decode_value(session, export->outputs, &words, result)) return MSC_OK;
    msc_api_release(export->outputs, result);
    return MSC_OUT_OF_MEMORY;
}

msc_status msc_api_call(msc_session *session, const msc_export *export, const void *const *arguments, void *result,
                        bool into, msc_error *error) {
    if (result && !into) memset(result, 0, export->outputs->size);
    if (!session) return msc_report(error, MSC_INVALID_ARGUMENT, "ValueError", "%s(): no context", export->name);
    pthread_mutex_lock(&session->turn);
    msc_call_begin(session, export);
    msc_status status = run_export(session, export, arguments, result, into);
    if (status) {
        msc_status raised = msc_report_pending(session, error);
        if (status == MSC_RAISED) status = raised;
        if (error) error->status = status;
    }
    msc_call_end(session, NULL);
    pthread_mutex_unlock(&session->turn);
    return status;
}

static msc_status raise_in_model(msc_session *session, msc_error *error) {
    error->kind[sizeof error->kind - 1] = error->message[sizeof error->message - 1] = 0;
    msc_rt_fail(&session->context, *error->kind ? error->kind : "RuntimeError", "", error->message, NULL);
    return MSC_RAISED;
}

static msc_status answer_from_c(msc_session *session, int32_t index) {
    const msc_callback *callback = &msc_the_model.callbacks[index];
    const msc_type *sent = callback->reversed.outputs, *wanted = callback->reversed.parameters->items;
    const msc_connection *connection = &session->connections[index];
    const char *name = callback->reversed.name;
    msc_error error;
    msc_report(&error, MSC_RAISED, "",
               connection->function ? "the callback %s failed" : "the callback %s is not connected", name);
    if (!connection->function) return raise_in_model(session, &error);

    size_t result_at = (sent->size + 15u) & ~15u;
    char *arguments = calloc(1, result_at + wanted->size);
    if (!arguments) return msc_fail_for_memory(session, (int64_t)(result_at + wanted->size));
    const uint64_t *words = session->call.outputs.items;
    msc_status status = msc_decode_value(session, sent, &words, arguments) ? MSC_OK : MSC_OUT_OF_MEMORY;
    if (!status && callback->apply(connection->function, connection->user, arguments, arguments + result_at, &error)) {
        status = raise_in_model(session, &error);
    }
    if (!status) status = msc_encode_value(session, wanted, arguments + result_at);
    if (!status) status = msc_call_keep_arguments(session);
    msc_release_value(sent, arguments);
    free(arguments);
    return status;
}

void msc_api_connect(msc_session *session, int32_t callback, msc_any_function function, void *user) {
    if (!session) return;
    pthread_mutex_lock(&session->turn);
    session->connections[callback] = (msc_connection){function, user};
    pthread_mutex_unlock(&session->turn);
}

msc_status msc_api_parameter(msc_session *session, const char *name, const msc_array *array, bool write,
                             msc_error *error) {
    if (!session || !name || !array) return refuse_null(!session ? "context" : !name ? "name" : "array", error);
    pthread_mutex_lock(&session->turn);
    msc_status status = msc_parameter_copy(session, name, array, write, error);
    pthread_mutex_unlock(&session->turn);
    return status;
}

msc_status msc_api_checkpoint(msc_session *session, const char *path, bool load, msc_error *error) {
    if (!session || !path) return refuse_null(session ? "path" : "context", error);
    pthread_mutex_lock(&session->turn);
    msc_status status = (load ? msc_parameters_load : msc_parameters_save)(session, path, error);
    pthread_mutex_unlock(&session->turn);
    return status;
}

msc_status msc_api_create(const msc_options *options, msc_session **created, msc_error *error) {
    if (!created) return msc_report(error, MSC_INVALID_ARGUMENT, "ValueError", "nowhere to put the context");
    msc_status status = msc_session_open(options, NULL, created, error);
    if (status) return status;
    (*created)->answer = answer_from_c;
    if (((*created)->connections = calloc((size_t)msc_the_model.callback_count + 1, sizeof(msc_connection))))
        return MSC_OK;
    msc_session_close(*created);
    *created = NULL;
    return msc_report(error, MSC_OUT_OF_MEMORY, "MemoryError", "no room for a context");
}

void msc_api_destroy(msc_session *session) { msc_session_close(session); }

void msc_api_statistics(msc_session *session, msc_statistics *statistics) {
    if (!session || !statistics) return;
    pthread_mutex_lock(&session->turn);
    msc_session_statistics(session, statistics);
    pthread_mutex_unlock(&session->turn);
}
