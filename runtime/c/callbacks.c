/* Calls back into the host: to print, and to ask whether to go on. */
#include <stdio.h>

#include "session.h"

int32_t msc_rt_print(msc_context *context, msc_block *text) {
    msc_session *session = msc_session_of(context);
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
    msc_rt_fail(context, "KeyboardInterrupt", "", "the call was cancelled", NULL);
    return 1;
}
