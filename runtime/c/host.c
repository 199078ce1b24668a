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
    .add_closure = msc_call_add_closure,
    .run = msc_call_run,
    .keep_arguments = msc_call_keep_arguments,
    .fail = msc_rt_fail,
    .take_array = msc_call_take_array,
    .end = msc_call_end,
    .release_owner = msc_release_owner,
    .release_device_owner = msc_device_release_owner,
    .new_closure = msc_closure_new,
    .drop_closure = msc_closure_drop,
    .copy_parameter = msc_parameter_copy,
    .save_parameters = msc_parameters_save,
    .load_parameters = msc_parameters_load,
};
