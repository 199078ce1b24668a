/* The C API's typed values, to and from the words of the current call. */
#ifndef MSC_VALUES_H
#define MSC_VALUES_H

#include "session.h"

msc_status msc_encode_value(msc_session *, const msc_type *, const void *value);
/* `value` starts as zeros, and can be released wherever this stops. False if it has raised. */
bool msc_decode_value(msc_session *, const msc_type *, const uint64_t **words, char *value);
/* For a `value` of numbers, structs and arrays, whose arrays are the caller's and are filled. */
bool msc_decode_into(msc_session *, const msc_type *, const uint64_t **words, char *value);
void msc_release_value(const msc_type *, char *value);

#endif
