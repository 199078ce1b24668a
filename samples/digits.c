/* Trains digits.py's net from C. Each line of the input has a label and 64 pixels; every fifth image is held out. */

#include <stdio.h>

#include "digits.h"

enum { MAX_IMAGES = 2000, PIXELS = 64, EPOCHS = 12 };

typedef struct {
    float pixels[MAX_IMAGES][PIXELS];
    int64_t labels[MAX_IMAGES];
    int64_t shape[3];
} image_set;

static image_set training = {.shape = {0, 8, 8}}, held_out = {.shape = {0, 8, 8}};

static bool read_images(void) {
    long long label;
    for (int line = 0; scanf("%lld", &label) == 1; line++) {
        image_set *set = line % 5 ? &training : &held_out;
        if (set->shape[0] == MAX_IMAGES) return false;
        int64_t at = set->shape[0]++;
        set->labels[at] = label;
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            if (scanf("%f", &set->pixels[at][pixel]) != 1) return false;
        }
    }
    return feof(stdin) && training.shape[0] > 0;
}

static msc_status train(digits_context *context, msc_error *error) {
    msc_array images = msc_array_of(training.pixels, MSC_F32, 3, training.shape);
    msc_array labels = msc_array_of(training.labels, MSC_I64, 1, training.shape);
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        double loss;
        msc_status status = digits_train_epoch(context, &images, &labels, &loss, error);
        if (status != MSC_OK) return status;
        printf("epoch %d: loss %.4f\n", epoch, loss);
    }
    return MSC_OK;
}

static msc_status evaluate(digits_context *context, msc_error *error) {
    msc_array images = msc_array_of(held_out.pixels, MSC_F32, 3, held_out.shape);
    digits_predict_result predicted;
    msc_status status = digits_predict(context, &images, &predicted, error);
    if (status != MSC_OK) return status;
    int right = 0;
    for (int64_t at = 0; at < held_out.shape[0]; at++) {
        right += *(int64_t *)msc_array_at(&predicted, at) == held_out.labels[at];
    }
    printf("accuracy %.4f\n", (double)right / (double)held_out.shape[0]);
    digits_predict_release(&predicted);
    return MSC_OK;
}

int main(int argc, char **argv) {
    if (argc != 2 || !read_images()) return fputs("usage: train OUTPUT.safetensors < digits.txt\n", stderr), 2;
    digits_context *context;
    msc_error error;
    if (digits_context_create(NULL, &context, &error) != MSC_OK) return fprintf(stderr, "%s\n", error.message), 1;
    bool done = train(context, &error) == MSC_OK && evaluate(context, &error) == MSC_OK &&
                digits_parameters_save(context, argv[1], &error) == MSC_OK;
    if (!done) fprintf(stderr, "%s: %s\n", error.kind, error.message);
    digits_context_destroy(context);
    return !done;
}
