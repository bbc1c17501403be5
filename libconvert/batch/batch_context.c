#include "batch/batch_context.h"

#include "convert/conversion.h"

pconv_error *batch_context_init(struct batch_context *batch_context, const pconv_options *options,
                                pconv_cache *cache, pconv_outcome_fn *callback, void *context)
{
    options = options_or_defaults(options);
    *batch_context =
        (struct batch_context){options, cache, NULL, callback, context, PTHREAD_MUTEX_INITIALIZER};
    batch_context->turns = turns_of(options_threads(options));
    errands_init(&batch_context->errands, batch_context->turns.total);
    if (!callback)
        return error_new(PCONV_ERROR_USAGE, "a batch needs a callback");
    if (options->report || options->symbols.pack)
        return error_new(
            PCONV_ERROR_USAGE,
            "--%s names one file, which every job would replace; give it to each job of --batch",
            options->report ? "report" : "pack");
    if (!cache)
        TRY(pconv_cache_new(0, &batch_context->own_cache));
    batch_context->cache = cache ? cache : batch_context->own_cache;
    /* Check the options now, so that a mistake is reported once and not for every job. */
    SCOPED(conversion_destroy) struct conversion *trial = NULL;
    return conversion_create(options, batch_context->cache, 1, &trial);
}

void batch_context_deinit(struct batch_context *batch_context)
{
    pconv_cache_free(batch_context->own_cache);
    pthread_mutex_destroy(&batch_context->lock);
}

pconv_error *batch_context_tell(struct batch_context *batch_context, pconv_outcome outcome)
{
    pthread_mutex_lock(&batch_context->lock);
    outcome.done = ++batch_context->done;
    outcome.total = batch_context->total;
    pconv_error *error = batch_context->callback(batch_context->context, &outcome);
    if (error)
        batch_context->is_dismissed = true;
    pthread_mutex_unlock(&batch_context->lock);
    return error;
}
