/* Sends the model's printed text to the host. */
#include <stdio.h>

#include "session.h"

int32_t msc_rt_print(msc_context *context, msc_block *text) {
    msc_session *session = msc_session_of(context);
    size_t size = (size_t)text->bytes;
    bool failed = session->print ? session->print(session->print_user, text->data, size) != 0
                                 : fwrite(text->data, 1, size, stdout) != size;
    if (failed) msc_rt_fail(context, "OSError", "", "the printed text could not be written", NULL);
    return failed;
}
