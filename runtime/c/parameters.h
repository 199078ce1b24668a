/* Reads, replaces, saves and loads a context's parameters, between calls. */
#ifndef MSC_PARAMETERS_H
#define MSC_PARAMETERS_H

#include "session.h"

/* With `write`, from `array` to the parameter; without, the other way. */
msc_status msc_parameter_copy(msc_session *, const char *name, const msc_array *array, bool write, msc_error *);
/* The file is safetensors. Each changes nothing unless it succeeds. */
msc_status msc_parameters_save(msc_session *, const char *path, msc_error *);
msc_status msc_parameters_load(msc_session *, const char *path, msc_error *);

#endif
