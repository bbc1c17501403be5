#include "convert/split.h"

#include "base/sort.h"
#include "views/excerpt.h"

#include <ctype.h>
#include <sys/stat.h>

#define LONGEST_VALUE 100

/* Not all of /dev is devices: /dev/shm holds files. */
static bool is_stream(const char *path)
{
    struct stat status;
    return descriptor_named(path) >= 0 || same_text(path, "/dev/stdin") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

pconv_error *split_check(const struct destination *destination)
{
    if (destination->way == BY_PATH && !is_stream(destination->path))
        return NULL;
    return error_new(PCONV_ERROR_USAGE,
                     "--split-by writes several files, so it needs -o FILE or --out-dir");
}

struct keyed {
    uint64_t key;
    uint32_t id; /* of a sample, a moment or a run's sample */
};

typedef VEC(struct keyed) keyed_list;

struct splitting {
    const struct conversion *conversion;
    keyed_list samples, moments, run_samples;
    size_t next_run_sample;
    uint32_t *new_sample;
    struct string_pool names; /* that are taken */
    VEC(unsigned) namesakes;  /* for each name, how many values have had it */
    struct excerpt part;
    struct comparison comparison; /* shares its runs */
};

static void splitting_deinit(struct splitting *splitting)
{
    void *blocks[] = {splitting->samples.items,
                      splitting->moments.items,
                      splitting->new_sample,
                      splitting->run_samples.items,
                      splitting->comparison.samples.items,
                      splitting->namesakes.items};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    pool_deinit(&splitting->names);
    excerpt_deinit(&splitting->part);
}

static uint64_t key_of(const struct conversion *conversion, const struct sample *sample)
{
    const struct thread *thread = &conversion->profile.threads.items[sample->thread];
    enum split_key key = conversion->options->split_by;
    if (key == SPLIT_BY_EVENT)
        return sample->event == conversion->view.base_event ? conversion->view.main_event
                                                            : sample->event;
    return key == SPLIT_BY_COMM ? thread->comm
                                : (uint32_t)(thread->pid == UNKNOWN ? thread->tid : thread->pid);
}

static pconv_error *prepare(struct splitting *splitting)
{
    const struct profile *whole = &splitting->conversion->profile;
    TRY(excerpt_init(&splitting->part, whole));
    TRY_ALLOC(splitting->new_sample = calloc(whole->samples.count + 1, sizeof(uint32_t)));
    for (uint32_t id = 0; id < whole->samples.count; id++)
        TRY(vec_push(&splitting->samples,
                     (struct keyed){key_of(splitting->conversion, &whole->samples.items[id]), id}));
    for (uint32_t id = 0; id < whole->timeline.count; id++)
        TRY(vec_push(
            &splitting->moments,
            (struct keyed){splitting->samples.items[whole->timeline.items[id].sample].key, id}));
    const struct comparison *comparison = &splitting->conversion->comparison;
    splitting->comparison = *comparison;
    memset(&splitting->comparison.samples, 0, sizeof splitting->comparison.samples);
    for (uint32_t id = 0; id < comparison->samples.count; id++) {
        struct sample sample = {.thread = comparison->samples.items[id].thread,
                                .event = splitting->conversion->view.main_event};
        TRY(vec_push(&splitting->run_samples,
                     (struct keyed){key_of(splitting->conversion, &sample), id}));
    }
    TRY(vec_sort_by_key(&splitting->run_samples));
    TRY(vec_sort_by_key(&splitting->samples));
    return vec_sort_by_key(&splitting->moments);
}

static pconv_error *fill_part(struct splitting *splitting, uint64_t key, size_t *next_sample,
                              size_t *next_moment)
{
    const struct profile *whole = &splitting->conversion->profile;
    struct profile *part = &splitting->part.profile;
    bool has_one_event = splitting->conversion->options->split_by == SPLIT_BY_EVENT &&
                         splitting->conversion->view.base_event == NO_ID;
    part->samples.count = part->events.count = part->timeline.count = 0;
    TRY(vec_append(&part->events, whole->events.items + (has_one_event ? key : 0),
                   has_one_event ? 1 : whole->events.count));
    VEC_EACH (event, &part->events)
        event->count = event->weight = 0;
    for (; *next_sample < splitting->samples.count &&
           splitting->samples.items[*next_sample].key == key;
         ++*next_sample) {
        uint32_t id = splitting->samples.items[*next_sample].id;
        struct sample sample = whole->samples.items[id];
        sample.event = has_one_event ? 0 : sample.event;
        part->events.items[sample.event].count += sample.count;
        part->events.items[sample.event].weight += sample.weight;
        splitting->new_sample[id] = (uint32_t)part->samples.count;
        TRY(vec_push(&part->samples, sample));
    }
    for (; *next_moment < splitting->moments.count &&
           splitting->moments.items[*next_moment].key == key;
         ++*next_moment) {
        struct moment moment = whole->timeline.items[splitting->moments.items[*next_moment].id];
        moment.sample = splitting->new_sample[moment.sample];
        TRY(vec_push(&part->timeline, moment));
    }
    return NULL;
}

static pconv_error *fill_comparison(struct splitting *splitting, uint64_t key)
{
    const struct comparison *whole = &splitting->conversion->comparison;
    splitting->comparison.samples.count = 0;
    for (; splitting->next_run_sample < splitting->run_samples.count;
         splitting->next_run_sample++) {
        const struct keyed *next = &splitting->run_samples.items[splitting->next_run_sample];
        if (next->key > key)
            break;
        if (next->key == key)
            TRY(vec_push(&splitting->comparison.samples, whole->samples.items[next->id]));
    }
    return NULL;
}

/* Makes a value safe for a file name. If two values give the same name, the later gets a number. */
static pconv_error *name_value(struct splitting *splitting, uint64_t key, const char **word)
{
    const struct profile *whole = &splitting->conversion->profile;
    enum split_key by = splitting->conversion->options->split_by;
    AUTO_FREE struct text name = {0};
    if (by == SPLIT_BY_PID && (int32_t)key != UNKNOWN)
        text_add_unsigned(&name, key);
    const char *text =
        by == SPLIT_BY_PID
            ? ""
            : profile_text(whole,
                           by == SPLIT_BY_COMM ? (uint32_t)key : whole->events.items[key].name);
    /* A name that starts with a dash would pass for an option, or for standard output. */
    for (; *text && name.size < LONGEST_VALUE; text++) {
        bool is_safe = isascii(*text) && (isalnum(*text) || strchr(name.size ? "+-" : "+", *text));
        text_add_char(&name, is_safe ? *text : '_');
    }
    text_add(&name, name.size ? "" : "unknown");
    uint32_t id = pool_find(&splitting->names, text_string(&name));
    if (id != NO_ID && !name.failed)
        text_format(&name, "~%u", ++splitting->namesakes.items[id - 1]);
    TRY(text_error(&name));
    TRY(vec_push(&splitting->namesakes, 1));
    TRY(pool_intern(&splitting->names, name.data, &id));
    *word = pool_text(&splitting->names, id);
    return NULL;
}

/* Where the name's ending starts: the format's own suffix or else the last dot, before any .gz. */
static const char *find_ending(const struct destination *destination)
{
    const char *name = file_name_of(destination->path);
    size_t length = strlen(name) - (ends_with(name, ".gz") ? 3 : ends_with(name, ".zst") ? 4 : 0);
    const char *dot = length ? memrchr(name + 1, '.', length - 1) : NULL;
    const char *ending = dot ? dot : name + length;
    const pconv_format *format = destination->format;
    for (size_t i = 0; i < COUNT_OF(format->suffixes) && format->suffixes[i]; i++) {
        size_t size = strlen(format->suffixes[i]);
        if (size < length && memcmp(name + length - size, format->suffixes[i], size) == 0)
            ending = MIN(ending, name + length - size);
    }
    return ending;
}

pconv_error *split_name_part(const struct destination *destination, const char *value,
                             const pconv_job *job, struct text *path)
{
    const char *braces = job->has_literal_paths ? NULL : strstr(destination->path, "{}");
    const char *ending = braces ? braces : find_ending(destination);
    text_format(path, "%.*s%s%s%s", (int)(ending - destination->path), destination->path,
                braces ? "" : ".", value, braces ? braces + 2 : ending);
    return text_error(path);
}

static pconv_error *write_part(struct conversion *conversion, const pconv_job *job,
                               const pconv_profile *view, const char *word, struct outputs *all,
                               string_list *paths)
{
    /* Use a separate list for this part, because outputs_write goes through a whole list. */
    SCOPED(outputs_close) struct outputs own = {0};
    VEC_EACH (each, &job->destinations) {
        AUTO_FREE struct text path = {0};
        struct destination destination = *each;
        TRY(split_name_part(each, word, job, &path));
        TRY(string_list_add(paths, destination.path = path.data));
        TRY(outputs_add(&own, &destination, job));
    }
    TRY(outputs_write(&own, view, &conversion->feedback));
    /* There may be more outputs than a process can keep open. */
    VEC_EACH (open, &own.list)
        TRY(output_finish(&(*open)->output));
    TRY(vec_append(&all->list, own.list.items, own.list.count));
    own.list.count = 0;
    return NULL;
}

pconv_error *split_write(struct conversion *conversion, const pconv_job *job,
                         struct outputs *outputs)
{
    SCOPED(splitting_deinit) struct splitting splitting = {conversion};
    SCOPED(string_list_deinit) string_list paths = {0};
    TRY(prepare(&splitting));
    for (size_t sample = 0, moment = 0; sample < splitting.samples.count;) {
        uint64_t key = splitting.samples.items[sample].key;
        const char *word;
        TRY(fill_part(&splitting, key, &sample, &moment));
        TRY(name_value(&splitting, key, &word));
        TRY(fill_comparison(&splitting, key));
        TRY(excerpt_complete(&splitting.part, &splitting.comparison));
        pconv_profile view = conversion->view;
        view.profile = &splitting.part.profile;
        if (view.comparison)
            view.comparison = &splitting.comparison;
        else if (splitting.part.profile.events.count == 1)
            view.main_event = 0;
        TRY(write_part(conversion, job, &view, word, outputs, &paths));
    }
    return job->approve_parts ? job->approve_parts(job->approve_context, &paths) : NULL;
}
