/* Opens and closes a context: its globals, its state and its settings. */
#include "session.h"

#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "errors.h"
#include "machine.h"
#include "shares.h"

enum { DEFAULT_RECURSION_LIMIT = 1000 };

static msc_block *made_permanent(msc_block *block) {
    if (block) {
        block->count = MSC_PERMANENT_COUNT;
        block->origin = MSC_PERMANENT;
    }
    return block;
}

/* Each context has its own blocks, because their counts are not atomic. Only read-only data is shared. */
static msc_block *open_global(msc_session *session, const msc_global *global) {
    const void *data = global->embedded ? global->embedded : session->weights->bytes + global->offset;
    if (!global->writable) return made_permanent(msc_arena_borrow(&session->arena, (void *)data, global->bytes));
    msc_block *block = msc_arena_take(&session->arena, msc_share_bytes(session, global));
    if (block) msc_share_take(session, global, block->data, data);
    return made_permanent(block);
}

static bool open_blocks(msc_session *session) {
    const msc_model *model = &msc_the_model;
    const msc_level *level = session->level;
    msc_context *context = &session->context;
    if (!(context->null = made_permanent(msc_arena_take(&session->arena, 0)))) return false;
    if (!(session->out_of_memory = msc_new_exception(session, "MemoryError", "", "out of memory"))) return false;

    msc_block *table = msc_arena_take(&session->arena, level->global_count * (int64_t)sizeof(msc_block *));
    if (!table) return false;
    context->globals = table->data;
    for (int32_t index = 0; index < level->global_count; index++) {
        if (!(context->globals[index] = open_global(session, &level->globals[index]))) return false;
    }

    context->state = made_permanent(msc_rt_alloc(context, 8 * model->state_slots, model->state_pointers));
    if (!context->state) return false;
    size_t plain_slots = (size_t)(model->state_slots - model->state_pointers);
    memset((uint64_t *)context->state->data + model->state_pointers, 0, 8 * plain_slots);
    return true;
}

static msc_status start(msc_session *session, const msc_options *options, const msc_session *sibling,
                        msc_error *error) {
    const msc_model *model = &msc_the_model;
    if (sibling) {
        session->weights = msc_weights_share(sibling->weights);
    } else if (model->weights_bytes && !(session->weights = msc_weights_map(model, options->weights_path, error))) {
        return MSC_LOAD_FAILED;
    }
    msc_status status = session->ranks.team ? MSC_OK : msc_ranks_open(session, options, error);
    msc_session_configure(session, options);
    if (status || (status = msc_device_open(session, error))) return status;
    if (!open_blocks(session)) return msc_report(error, MSC_OUT_OF_MEMORY, "MemoryError", "no room for the globals");
    session->context.depth_left = session->recursion_limit;
    bool raised = model->initializer >= 0 && msc_device_run(session, session->level->entries[model->initializer]);
    return raised ? msc_report_pending(session, error) : MSC_OK;
}

/* The newest that this processor can run; or NULL, with `error` filled. */
static const msc_level *choose_level(msc_error *error) {
    const msc_level *oldest = msc_the_model.levels;
    const char *missing = NULL;
    for (int32_t at = msc_the_model.level_count - 1; at >= 0; at--) {
        if (!(missing = msc_missing_cpu_feature(oldest[at].cpu_features))) return &oldest[at];
    }
    msc_report(error, MSC_LOAD_FAILED, "ImportError",
               "this library was built for %s, and this processor lacks %s; build it with an older --cpu", oldest->cpu,
               missing);
    return NULL;
}

msc_status msc_session_open(const msc_options *given, const msc_session *sibling, msc_session **opened,
                            msc_error *error) {
    return msc_session_open_rank(given, sibling, (msc_membership){0}, opened, error);
}

msc_status msc_session_open_rank(const msc_options *given, const msc_session *sibling, msc_membership membership,
                                 msc_session **opened, msc_error *error) {
    *opened = NULL;
    msc_options options = MSC_DEFAULT_OPTIONS;
    if (given) options = given->size < sizeof options ? (msc_options){0} : *given;
    if (options.size < sizeof options || options.threads < 0 || options.recursion_limit < 0 ||
        options.memory_limit < 0) {
        return msc_report(error, MSC_INVALID_ARGUMENT, "ValueError",
                          "options must start from MSC_DEFAULT_OPTIONS, and none may be negative");
    }
    const msc_level *level = choose_level(error);
    if (!level) return MSC_LOAD_FAILED;

    msc_session *session = calloc(1, sizeof *session);
    if (!session) return msc_report(error, MSC_OUT_OF_MEMORY, "MemoryError", "no room for a context");
    session->level = level;
    session->pool = msc_choose_pool();
    session->ranks = membership;
    msc_arena_open(&session->arena);
    pthread_mutex_init(&session->turn, NULL);
    msc_status status = start(session, &options, sibling, error);
    if (status == MSC_OK) {
        *opened = session;
    } else {
        msc_session_close(session);
    }
    return status;
}

void msc_session_close(msc_session *session) {
    if (!session) return;
    msc_closures_close(session);
    msc_ranks_close(session);
    msc_device_close(session);
    msc_call_close(&session->call);
    msc_call_close(&session->exchange);
    free(session->connections);
    msc_arena_close(&session->arena);
    msc_weights_release(session->weights);
    pthread_mutex_destroy(&session->turn);
    free(session);
}

void msc_session_configure(msc_session *session, const msc_options *options) {
    int64_t threads = msc_rank_threads(session, options->threads);
    session->threads = threads < MSC_MAX_THREADS ? threads : MSC_MAX_THREADS;
    if (session->scratch) msc_release(&session->context, session->scratch);
    session->scratch = NULL;
    session->recursion_limit = options->recursion_limit ? options->recursion_limit : DEFAULT_RECURSION_LIMIT;
    session->print = options->print;
    session->cancelled = options->cancelled;
    session->user = options->user;
    session->context.fuel = MSC_FUEL;
    msc_arena_set_limit(&session->arena, options->memory_limit);
    MSC_EACH_OTHER_RANK(session, other) msc_session_configure(other, options);
}

void msc_session_statistics(const msc_session *session, msc_statistics *statistics) {
    const msc_arena *arena = &session->arena;
    msc_device_statistics(session, statistics);
    statistics->allocations = arena->allocations;
    statistics->live_bytes = arena->held - arena->cached;
    statistics->cached_bytes = arena->cached;
    statistics->peak_bytes = arena->peak;
    statistics->threads = session->threads;
}
