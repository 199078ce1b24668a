/* Uses the callbacks, closures, parameters and result buffers of models/hosted.py. Prints "ok", or what fails. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hosted.h"

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

static msc_array vector(double *data, int64_t size) { return msc_array_of(data, MSC_F64, 1, &size); }

static int fetch(void *user, int64_t step, const msc_array *like, msc_array *result, msc_error *error) {
    if (step < 0) {
        strcpy(error->kind, "Refusal ValueError");
        strcpy(error->message, "no such step");
        return 1;
    }
    *(double *)user = (double)step;
    *result = vector(user, like->shape[0]);
    result->strides[0] = 0;
    if (step == 99) result->dtype = MSC_I64;
    return 0;
}

static void check_callbacks(hosted_context *context) {
    double data[] = {1, 2, 3}, step;
    msc_array x = vector(data, 3), total;
    msc_text text;
    msc_error error;
    CHECK(hosted_accumulate(context, &x, 1, &total, &error) == MSC_RAISED && strstr(error.message, "not connected"));
    hosted_connect_fetch(context, fetch, &step);
    CHECK(hosted_accumulate(context, &x, 4, &total, &error) == MSC_OK && *(double *)msc_array_at(&total, 2) == 18);
    hosted_accumulate_release(&total);
    CHECK(hosted_guarded(context, &x, -1, &text, &error) == MSC_OK && !strcmp(text.data, "caught no such step"));
    hosted_guarded_release(&text);
    CHECK(hosted_unguarded(context, &x, -1, &total, &error) == MSC_RAISED && !strcmp(error.kind, "Refusal ValueError"));
    CHECK(hosted_unguarded(context, &x, 99, &total, &error) == MSC_RAISED);
    CHECK(!strcmp(error.message, "fetch(): the callback's 'result' must be an array of float64, not of int64"));
}

static void check_closures(hosted_context *context) {
    hosted_context *other;
    hosted_counter_result counter, stranger;
    hosted_linear_result linear;
    msc_statistics before, after;
    msc_error error;
    int64_t count;
    double data[] = {1, 2, 3};
    msc_array w = vector(data, 3), product;
    CHECK(hosted_linear(context, &w, NULL, NULL) == MSC_OK);
    hosted_context_statistics(context, &before);

    CHECK(hosted_counter(context, 10, &counter, NULL) == MSC_OK && hosted_linear(context, &w, &linear, NULL) == MSC_OK);
    CHECK(hosted_call_advance(context, counter, 1, &count, NULL) == MSC_OK && count == 11);
    CHECK(hosted_call_advance(context, counter, 5, &count, NULL) == MSC_OK && count == 16);
    CHECK(hosted_call_forward(context, linear.item0, &w, &product, NULL) == MSC_OK);
    CHECK(*(double *)msc_array_at(&product, 2) == 18);
    CHECK(hosted_call_advance(context, linear.item0, 1, &count, &error) == MSC_INVALID_ARGUMENT);
    CHECK(strstr(error.message, "a closure of another type"));

    CHECK(hosted_context_create(NULL, &other, NULL) == MSC_OK && hosted_counter(other, 0, &stranger, NULL) == MSC_OK);
    hosted_context_destroy(other);
    CHECK(hosted_call_advance(context, stranger, 1, &count, &error) == MSC_INVALID_ARGUMENT);
    hosted_counter_release(&stranger);

    hosted_call_forward_release(&product);
    hosted_counter_release(&counter);
    hosted_linear_release(&linear);
    CHECK(hosted_call_advance(context, counter, 1, &count, &error) == MSC_INVALID_ARGUMENT);
    hosted_context_statistics(context, &after);
    CHECK(after.live_bytes == before.live_bytes);
}

static void check_buffers(hosted_context *context) {
    float identity[] = {1, 0, 0, 1}, out[6];
    msc_array x = msc_array_of(identity, MSC_F32, 2, (int64_t[]){2, 2});
    hosted_predict_result result = {msc_array_of(out, MSC_F32, 2, (int64_t[]){2, 3}), {0, 0}};
    msc_statistics before, after;
    msc_error error;
    CHECK(hosted_predict_into(context, &x, &result, NULL) == MSC_OK && out[1] == 1 && result.item1.imag == 1);

    result.item0.strides[0] = 4, result.item0.strides[1] = 8;
    CHECK(hosted_predict_into(context, &x, &result, NULL) == MSC_OK && out[1] == 3);
    hosted_context_statistics(context, &before);
    CHECK(hosted_predict_into(context, &x, &result, NULL) == MSC_OK);
    hosted_context_statistics(context, &after);
    CHECK(after.allocations == before.allocations);

    result.item0.shape[0] = 1;
    CHECK(hosted_predict_into(context, &x, &result, &error) == MSC_INVALID_ARGUMENT && strstr(error.message, "n is 2"));
    result.item0.shape[0] = 2, x.data = out;
    CHECK(hosted_predict_into(context, &x, &result, &error) == MSC_INVALID_ARGUMENT &&
          strstr(error.message, "overlaps"));
}

/* Each damaged file is refused, or else is still a valid one. */
static void check_damage(hosted_context *context) {
    char whole[512];
    FILE *file = fopen("saved.safetensors", "rb");
    size_t size = fread(whole, 1, sizeof whole, file);
    fclose(file);
    for (size_t at = 0; at < size; at++) {
        for (const char *mark = "\"\\{]9\xff"; *mark; mark++) {
            CHECK(file = fopen("damaged.safetensors", "wb"));
            fwrite(whole, 1, at, file), fputc(*mark, file), fwrite(whole + at + 1, 1, size - at - 1, file);
            fclose(file);
            msc_status status = hosted_parameters_load(context, "damaged.safetensors", NULL);
            CHECK(status == MSC_LOAD_FAILED || status == MSC_OK);
        }
    }
}

static void check_parameters(hosted_context *context) {
    int64_t count, steps = 40;
    const msc_parameter *last = hosted_parameters(&count) + 2;
    CHECK(count == 3 && !strcmp(last->name, "steps") && last->dtype == MSC_I64 && last->rank == 1);
    msc_array array = msc_array_of(&steps, last->dtype, last->rank, last->shape);
    msc_error error;
    CHECK(hosted_parameters_save(context, "saved.safetensors", NULL) == MSC_OK);
    CHECK(hosted_parameters_write(context, "steps", &array, NULL) == MSC_OK);
    CHECK(hosted_parameters_read(context, "steps", &array, NULL) == MSC_OK && steps == 40);
    CHECK(hosted_parameters_load(context, "saved.safetensors", NULL) == MSC_OK);
    CHECK(hosted_parameters_read(context, "steps", &array, NULL) == MSC_OK && steps == 3);
    CHECK(hosted_parameters_read(context, "phase", &array, &error) == MSC_INVALID_ARGUMENT);
    CHECK(!strcmp(error.message, "parameter 'phase' is an array of complex128, not of int64"));
    CHECK(hosted_parameters_write(context, "none", &array, &error) == MSC_INVALID_ARGUMENT);
    check_damage(context);
}

int main(void) {
    hosted_context *context;
    CHECK(hosted_context_create(NULL, &context, NULL) == MSC_OK);
    check_callbacks(context);
    check_closures(context);
    check_buffers(context);
    check_parameters(context);
    hosted_context_destroy(context);
    return puts("ok") < 0;
}
