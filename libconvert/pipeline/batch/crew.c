#include "pipeline/batch/crew.h"

#include "pipeline/conversion.h"

pconv_error *crew_init(struct crew *crew, const pconv_options *options, pconv_cache *cache,
                       pconv_outcome_fn *callback, void *context)
{
    options = settings_or_defaults(options);
    *crew = (struct crew){options, cache, NULL, callback, context, PTHREAD_MUTEX_INITIALIZER};
    crew->turns = turns_of(settings_threads(options));
    errands_init(&crew->errands, crew->turns.total);
    if (!callback)
        return error_new(PCONV_ERROR_USAGE, "a batch needs a callback");
    if (options->report || options->pack)
        return error_new(
            PCONV_ERROR_USAGE,
            "--%s names one file, which every job would replace; give it to each job of --batch",
            options->report ? "report" : "pack");
    if (!cache)
        TRY(pconv_cache_new(0, &crew->own_cache));
    crew->cache = cache ? cache : crew->own_cache;
    /* A mistake in the options is told once, and not for every job. */
    SCOPED(conversion_destroy) struct conversion *trial = NULL;
    return conversion_create(options, crew->cache, 1, &trial);
}

void crew_deinit(struct crew *crew)
{
    pconv_cache_free(crew->own_cache);
    pthread_mutex_destroy(&crew->lock);
}

pconv_error *crew_tell(struct crew *crew, pconv_outcome outcome)
{
    pthread_mutex_lock(&crew->lock);
    outcome.done = ++crew->done;
    outcome.total = crew->total;
    pconv_error *error = crew->callback(crew->context, &outcome);
    if (error)
        crew->is_dismissed = true;
    pthread_mutex_unlock(&crew->lock);
    return error;
}
