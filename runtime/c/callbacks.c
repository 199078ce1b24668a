/* Calls back into the host: to print, to ask whether to go on, and to run a function marked msc.callback. */
#include <stdio.h>

#include "session.h"

int32_t msc_rt_print(msc_context *context, msc_block *text) {
    msc_session *session = msc_session_of(context);
    if (session->ranks.rank && (session->ranks.has_joined || session->ranks.team->hosted > 1)) return 0;
    size_t size = (size_t)text->bytes;
    bool failed = session->print ? session->print(session->user, text->data, size) != 0
                                 : fwrite(text->data, 1, size, stdout) != size;
    if (failed) msc_rt_fail(context, "OSError", "", "the printed text could not be written", NULL);
    return failed;
}

int32_t msc_rt_poll(msc_context *context) {
    msc_session *session = msc_session_of(context);
    context->fuel = MSC_FUEL;
    if (!session->cancelled || !session->cancelled(session->user)) return 0;
    if (session->ranks.team && session->ranks.team->hosted > 1) msc_threads_cancel(session->ranks.team);
    msc_rt_fail(context, "KeyboardInterrupt", "", "the call was cancelled", NULL);
    return 1;
}

void msc_end_callback(msc_session *session) {
    msc_call_drop_outputs(session, &session->exchange);
    msc_call_drop_arguments(session, &session->exchange, NULL);
    session->exchange.export = NULL;
}

int32_t msc_rt_begin_callback(msc_context *context, int64_t key) {
    msc_session *session = msc_session_of(context);
    const msc_callback *callback = msc_the_model.callbacks;
    while (callback->key != key) callback++;
    msc_end_callback(session);
    session->exchange.export = &callback->reversed;
    session->exchange.words_received = session->exchange.arrays_received = 0;
    return 0;
}

int32_t msc_rt_send_word(msc_context *context, uint64_t word) {
    return msc_call_output(msc_session_of(context), &msc_session_of(context)->exchange, word);
}

int32_t msc_rt_send_array(msc_context *context, msc_block *block) {
    return msc_call_output_block(msc_session_of(context), &msc_session_of(context)->exchange, block);
}

/* The exchange stands in as the current call, so that the host converts values as it does for any other. */
int32_t msc_rt_run_callback(msc_context *context) {
    msc_session *session = msc_session_of(context);
    msc_call outer = session->call;
    session->call = session->exchange;
    const msc_callback *callback = (const msc_callback *)session->call.export;
    msc_status status = session->answer(session, (int32_t)(callback - msc_the_model.callbacks));
    msc_call_drop_outputs(session, &session->call);
    session->exchange = session->call;
    session->call = outer;
    return status != MSC_OK;
}

uint64_t msc_rt_receive_word(msc_context *context) {
    msc_call *exchange = &msc_session_of(context)->exchange;
    return ((const uint64_t *)exchange->inputs.items)[exchange->words_received++];
}

msc_block *msc_rt_receive_array(msc_context *context) {
    msc_call *exchange = &msc_session_of(context)->exchange;
    ((msc_argument *)exchange->arguments.items)[exchange->arrays_received++].block = NULL;
    return (msc_block *)(uintptr_t)msc_rt_receive_word(context);
}
