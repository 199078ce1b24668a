/* Fills the table for the Python extension. */
#include "host.h"

const msc_host msc_the_host = {
    .runtime_id = MSC_RUNTIME_ID,
    .model = &msc_the_model,
    .open = msc_session_open,
    .close = msc_session_close,
    .configure = msc_session_configure,
    .statistics = msc_session_statistics,
    .begin = msc_call_begin,
    .add_word = msc_call_add_word,
    .add_text = msc_call_add_text,
    .add_array = msc_call_add_array,
    .run = msc_call_run,
    .take_array = msc_call_take_array,
    .end = msc_call_end,
    .release_owner = msc_release_owner,
    .release_device_owner = msc_device_release_owner,
};
