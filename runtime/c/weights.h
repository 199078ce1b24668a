/* The weights file, mapped read-only. */
#ifndef MSC_WEIGHTS_H
#define MSC_WEIGHTS_H

#include "model.h"

typedef struct msc_weights {
    const char *bytes;
    size_t size;
    _Atomic int64_t users;
} msc_weights;

/* Maps the file at `path`, or beside the library if that is NULL. NULL, with `error` filled, unless it is the very
   file that the model was built with. */
msc_weights *msc_weights_map(const msc_model *, const char *path, msc_error *error);
/* These two take NULL, which stands for a model with no weights. */
msc_weights *msc_weights_share(msc_weights *);
void msc_weights_release(msc_weights *);

#endif
