/* Exceptions inside a call, and their report to a C caller. */
#ifndef MSC_ERRORS_H
#define MSC_ERRORS_H

#include "session.h"

#define MSC_PRINTF(position) __attribute__((format(printf, position, position + 1)))

/* An exception record, or NULL if there is no room. */
msc_block *msc_new_exception(msc_session *, const char *kind, const char *place, const char *message);

/* Each of these makes an exception pending, and returns the status that goes with it. */
msc_status msc_fail_for_memory(msc_session *, int64_t bytes);
/* Refuses the current call's argument at `type`; the text continues "f(): argument 'x' ". */
msc_status msc_refuse(msc_session *, const char *kind, const msc_type *type, const char *format, ...) MSC_PRINTF(4);

/* These fill `error` unless it is NULL. */
msc_status msc_report(msc_error *error, msc_status, const char *kind, const char *format, ...) MSC_PRINTF(4);
msc_status msc_report_pending(msc_session *, msc_error *error);

#endif
