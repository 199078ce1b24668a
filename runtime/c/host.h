/* The table through which the Python extension drives a library. It is private: both come from the same build. */
#ifndef MSC_HOST_H
#define MSC_HOST_H

#include "device.h"
#include "parameters.h"
#include "session.h"

typedef struct msc_host {
    uint64_t runtime_id; /* first, so that any version can check it */
    const msc_model *model;
    __typeof__(msc_session_open) *open;
    __typeof__(msc_session_close) *close;
    __typeof__(msc_session_configure) *configure;
    __typeof__(msc_session_statistics) *statistics;
    __typeof__(msc_call_begin) *begin;
    __typeof__(msc_call_add_word) *add_word;
    __typeof__(msc_call_add_text) *add_text;
    __typeof__(msc_call_add_array) *add_array;
    __typeof__(msc_call_add_closure) *add_closure;
    __typeof__(msc_call_run) *run;
    __typeof__(msc_call_keep_arguments) *keep_arguments;
    __typeof__(msc_rt_fail) *fail;
    __typeof__(msc_call_take_array) *take_array;
    __typeof__(msc_call_end) *end;
    __typeof__(msc_release_owner) *release_owner;
    __typeof__(msc_device_release_owner) *release_device_owner;
    __typeof__(msc_closure_new) *new_closure;
    __typeof__(msc_closure_drop) *drop_closure;
    __typeof__(msc_parameter_copy) *copy_parameter;
    __typeof__(msc_parameters_save) *save_parameters;
    __typeof__(msc_parameters_load) *load_parameters;
} msc_host;

extern const msc_host msc_the_host;

#endif
