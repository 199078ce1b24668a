/* Reads a batch size, a length, token ids and an attention mask from standard input, and prints the embeddings. */
#include <stdio.h>
#include <stdlib.h>

#include "minilm.h"

static int64_t next(void) {
    long long number;
    if (scanf("%lld", &number) != 1) exit(2);
    return number;
}

static msc_array read_array(const int64_t shape[2]) {
    int64_t count = shape[0] * shape[1], *data = malloc((size_t)count * sizeof *data);
    if (!data) exit(2);
    for (int64_t at = 0; at < count; at++) data[at] = next();
    return msc_array_of(data, MSC_I64, 2, shape);
}

int main(void) {
    int64_t shape[2];
    shape[0] = next();
    shape[1] = next();
    msc_array ids = read_array(shape);
    msc_array mask = read_array(shape);

    minilm_context *context;
    minilm_embed_result embeddings;
    msc_error error;
    if (minilm_context_create(NULL, &context, &error) || minilm_embed(context, &ids, &mask, &embeddings, &error)) {
        fprintf(stderr, "%s: %s\n", error.kind, error.message);
        return 1;
    }
    for (int64_t at = 0; at < msc_array_size(&embeddings); at++) {
        printf("%.9g\n", *(const float *)msc_array_at(&embeddings, at));
    }
    minilm_embed_release(&embeddings);
    minilm_context_destroy(context);
    free(ids.data);
    free(mask.data);
    return 0;
}
