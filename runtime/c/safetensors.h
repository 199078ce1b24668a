/* Reads and writes the header of a safetensors file: its length in 8 bytes, then JSON that describes each tensor. */
#ifndef MSC_SAFETENSORS_H
#define MSC_SAFETENSORS_H

#include <stdio.h>

#include "model.h"

enum { MSC_LONGEST_TENSOR_NAME = 1023 };

typedef struct msc_tensor {
    char name[MSC_LONGEST_TENSOR_NAME + 1], dtype[16];
    int32_t rank;
    int64_t shape[MSC_MAX_RANK + 1];
    int64_t begin, end; /* within the data that follows the header */
} msc_tensor;

/* How a parameter is stored. A complex number is a last axis of two floats. */
msc_tensor msc_tensor_for(const msc_parameter *, int64_t begin);

/* The data is to follow. Finishing says whether everything so far was written. */
void msc_tensors_begin(FILE *);
void msc_tensors_add(FILE *, const msc_tensor *, bool is_first);
bool msc_tensors_finish(FILE *);

typedef struct msc_tensor_reader {
    const char *next, *data; /* the header ends where the data starts */
    int64_t data_bytes;
    bool has_begun;
    const char *fault; /* why the file is refused, or NULL */
} msc_tensor_reader;

void msc_tensors_open(msc_tensor_reader *, const char *file, int64_t size);
/* False at the header's end, or at a fault. The tensor's offsets are not yet checked against `data_bytes`. */
bool msc_tensors_next(msc_tensor_reader *, msc_tensor *);

#endif
