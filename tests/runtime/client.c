/* Uses the C API of the fake model as a service would. Prints "ok", or the first check that fails. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fake.h"

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

static msc_array vector(double *data, int64_t size) { return msc_array_of(data, MSC_F64, 1, &size); }

static void check_arrays(fake_context *context) {
    double data[] = {1, 2, 3, 4, 5, 6};
    msc_array even = vector(data, 3), odd = vector(data + 5, 3);
    even.strides[0] = 16, odd.strides[0] = -16;
    msc_error error;
    CHECK(fake_add_into(context, &even, &odd, true, &error) == MSC_RAISED && error.status == MSC_RAISED);
    CHECK(!strcmp(error.kind, "IndexError") && !strcmp(error.place, "model.py:7"));
    CHECK(!strcmp(error.message, "index -9 is out of bounds for size 3") && data[0] == 7 && data[4] == 7);

    msc_array matrix = msc_array_of(data, MSC_F64, 2, (int64_t[]){2, 3});
    fake_view_result view;
    CHECK(fake_view(context, &matrix, &(fake_view_how){0, 3, 2, 1, 3}, &view, NULL) == MSC_OK);
    data[3] = 0;
    CHECK(view.shape[0] == 3 && *(double *)msc_array_at(&view, 1) == 4);
    fake_view_release(&view);
    fake_view_release(&view);

    for (int round = 0; round < 3; round++) {
        msc_array kept = vector(calloc(40, 8), 40);
        CHECK(fake_exchange(context, &kept, NULL, NULL) == MSC_OK);
        free(kept.data);
    }
}

static void refused(msc_status status, const msc_error *error, const char *reason) {
    CHECK(status == MSC_INVALID_ARGUMENT && strstr(error->message, reason));
}

static void check_refusals(fake_context *context) {
    double data[4] = {0};
    msc_array good = vector(data, 2), bad = good;
    fake_scale_result result;
    msc_error error;
    refused(fake_scale(NULL, &good, 1, &result, &error), &error, "no context");
    refused(fake_scale(context, NULL, 1, &result, &error), &error, "scale(): argument 'x' is a null pointer");
    bad.dtype = (msc_dtype)99;
    refused(fake_scale(context, &bad, 1, &result, &error), &error, "must be an array of float64");
    bad = good, bad.rank = 1000;
    refused(fake_scale(context, &bad, 1, &result, &error), &error, "must have rank 1, not 1000");
    bad = vector(data, -1);
    refused(fake_scale(context, &bad, 1, &result, &error), &error, "must be at least 0");
    bad = vector(data, INT64_MAX);
    refused(fake_scale(context, &bad, 1, &result, &error), &error, "is too big");
    bad = vector(NULL, 1);
    refused(fake_scale(context, &bad, 1, &result, &error), &error, "has no data");
    fake_scale_release(&result);
    bad = vector(data + 2, 1);
    refused(fake_add_into(context, &good, &bad, false, &error), &error, "but n is 2 in argument 'target'");
    refused(fake_add_into(context, &good, &good, false, &error), &error, "overlaps argument 'source'");
    refused(fake_total(context, &(fake_total_first){.which = 2}, NULL, NULL, &error), &error, "`which`");
    refused(fake_distinct(context, &(fake_distinct_items){1, NULL}, NULL, &error), &error, "no items");
    refused(fake_say(context, (msc_text){NULL, 1}, &error), &error, "no data");
}

static void check_containers(fake_context *context) {
    fake_pairs_items_item items[] = {{{"ab", 1}, {0, {2.5}}}, {{"c", 1}, {.which = 1}}};
    fake_pairs_result pairs;
    CHECK(fake_pairs(context, &(fake_pairs_items){2, items}, &pairs, NULL) == MSC_OK && pairs.count == 2);
    CHECK(!strcmp(pairs.items[0].key.data, "a") && pairs.items[0].value.as.option0 == 2.5);
    CHECK(pairs.items[1].value.which == 1);
    fake_pairs_release(&pairs);

    fake_append_result appended;
    CHECK(fake_append(context, &(fake_append_items){1, (int64_t[]){4}}, 5, &appended, NULL) == MSC_OK);
    CHECK(appended.result == 1 && appended.items.count == 2 && appended.items.items[1] == 5);
    fake_append_release(&appended);
}

static int keep_text(void *user, const char *text, size_t size) { return !strncat(user, text, size); }

static void check_options(void) {
    char printed[16] = "";
    msc_options options = MSC_DEFAULT_OPTIONS;
    options.threads = 2, options.memory_limit = 1 << 16, options.print = keep_text, options.user = printed;
    fake_context *context;
    msc_error error;
    CHECK(fake_context_create(&options, &context, &error) == MSC_OK);
    CHECK(fake_say(context, (msc_text){"hello", 4}, NULL) == MSC_OK && !strcmp(printed, "hell"));
    CHECK(fake_chain(context, 10000, 16, 0, NULL, &error) == MSC_OUT_OF_MEMORY && !strcmp(error.kind, "MemoryError"));
    CHECK(fake_chain(context, 10, 16, 0, NULL, &error) == MSC_OK);
    fake_context_destroy(context);

    options.memory_limit = 100;
    CHECK(fake_context_create(&options, &context, &error) == MSC_OUT_OF_MEMORY && !context);
    options.weights_path = "no such file";
    CHECK(fake_context_create(&options, &context, &error) == MSC_LOAD_FAILED && strstr(error.message, "no such file"));
    options.size = 0;
    CHECK(fake_context_create(&options, &context, NULL) == MSC_INVALID_ARGUMENT);
    fake_context_destroy(NULL);
}

enum { IDLE, RUNNING, CANCEL };

static int is_cancelled(void *state) {
    return __sync_val_compare_and_swap((int *)state, IDLE, RUNNING) == CANCEL;
}

static void *cancel_once_running(void *state) {
    while (!__sync_bool_compare_and_swap((int *)state, RUNNING, CANCEL)) sched_yield();
    return NULL;
}

static void check_cancelling(void) {
    int state = IDLE;
    msc_options options = MSC_DEFAULT_OPTIONS;
    options.threads = 2, options.cancelled = is_cancelled, options.user = &state;
    fake_context *context;
    CHECK(fake_context_create(&options, &context, NULL) == MSC_OK);
    pthread_t other;
    pthread_create(&other, NULL, cancel_once_running, &state);
    CHECK(fake_cover(context, 10, 1, INT64_MAX, NULL, NULL) == MSC_CANCELLED);
    pthread_join(other, NULL);
    state = IDLE;
    CHECK(fake_cover(context, 10, 1, 100, NULL, NULL) == MSC_OK);
    fake_context_destroy(context);
}

static void *work(void *shared) {
    msc_options options = MSC_DEFAULT_OPTIONS;
    options.threads = 3;
    fake_context *own;
    CHECK(fake_context_create(&options, &own, NULL) == MSC_OK);
    for (int round = 0; round < 100; round++) {
        fake_cover_result faults;
        CHECK(fake_cover(own, 50, 3, 5, &faults, NULL) == MSC_OK && faults == 0);
        CHECK(fake_count(shared, NULL, NULL) == MSC_OK);
    }
    fake_both_ways_result *results = malloc(sizeof *results);
    CHECK(fake_both_ways(own, 100, results, NULL) == MSC_OK);
    fake_context_destroy(own);
    return results;
}

static void check_threads(fake_context *context) {
    pthread_t threads[3];
    for (int at = 0; at < 3; at++) pthread_create(&threads[at], NULL, work, context);
    for (int at = 0; at < 3; at++) {
        void *joined;
        pthread_join(threads[at], &joined);
        fake_both_ways_result *results = joined;
        CHECK(*(double *)msc_array_at(&results->item1, 0) == 99);
        fake_both_ways_release(results);
        free(results);
    }
    fake_count_result count;
    CHECK(fake_count(context, &count, NULL) == MSC_OK && count.item1 == 301);
}

int main(void) {
    fake_context *context;
    CHECK(fake_context_create(NULL, &context, NULL) == MSC_OK);
    check_arrays(context);
    check_refusals(context);
    check_containers(context);
    check_options();
    check_cancelling();
    check_threads(context);
    msc_statistics statistics;
    fake_context_statistics(context, &statistics);
    CHECK(statistics.live_bytes > 0 && statistics.live_bytes < 8192);
    fake_context_destroy(context);
    puts("ok");
}
