#include "ingest/sample_filter.h"

#include "base/decimal.h"
#include "model/labels.h"
#include "model/waiting_event.h"

#define MOST_SHOWN 12
#define NANOSECOND_DECIMALS 9

bool sample_filter_is_asked_for(const struct sample_filter_options *options)
{
    return options->pids.count || options->tids.count || options->comms.count ||
           options->cpus.count || options->conditions.count || options->time;
}

/* Parses lists such as 3,5-7. */
static pconv_error *parse_ids(const char *option, const string_list *values, id_ranges *ranges)
{
    VEC_EACH (value, values) {
        char *at = *value;
        do {
            const char *start = at;
            struct id_range range = {.first = strtoll(at, &at, 10)};
            range.last = *at == '-' ? strtoll(at + 1, &at, 10) : range.first;
            if (*start < '0' || *start > '9' || (*at && *at != ',') || range.last < range.first)
                return error_new(PCONV_ERROR_USAGE,
                                 "--%s takes numbers such as 3 or 3,5-7, not '%s'", option, *value);
            TRY(vec_push(ranges, range));
        } while (*at++);
    }
    return NULL;
}

static bool parse_seconds(const char *text, size_t length, int64_t *nanoseconds)
{
    return !length || (decimal_parse_fixed(text, length, NANOSECOND_DECIMALS, nanoseconds) &&
                       *nanoseconds >= 0);
}

pconv_error *sample_filter_init(struct sample_filter *sample_filter,
                                const struct sample_filter_options *options)
{
    *sample_filter = (struct sample_filter){options, .to = INT64_MAX, .highest_cpu = UNKNOWN};
    TRY(parse_ids("pid", &options->pids, &sample_filter->pids));
    TRY(parse_ids("tid", &options->tids, &sample_filter->tids));
    TRY(parse_ids("cpu", &options->cpus, &sample_filter->cpus));
    const char *time = options->time, *comma = time ? strchr(time, ',') : NULL;
    if (time && (!comma || !parse_seconds(time, (size_t)(comma - time), &sample_filter->from) ||
                 !parse_seconds(comma + 1, strlen(comma + 1), &sample_filter->to) ||
                 sample_filter->to < sample_filter->from))
        return error_new(
            PCONV_ERROR_USAGE,
            "--time takes seconds as FROM,TO, of which either may be left out, not '%s'", time);
    return NULL;
}

void sample_filter_deinit(struct sample_filter *sample_filter)
{
    free(sample_filter->pids.items);
    free(sample_filter->tids.items);
    free(sample_filter->cpus.items);
    free(sample_filter->keeps_thread.items);
}

static bool allows(const id_ranges *ranges, int32_t id)
{
    VEC_EACH (range, ranges)
        if (id >= range->first && id <= range->last)
            return true;
    return !ranges->count;
}

/* Whether the thread has this value under the key of a KEY=VALUE. A thread's own fields, such as
 * its comm, count where it has no label of that name. */
static bool meets(const struct profile *profile, const struct thread *thread, const char *condition,
                  struct text *value)
{
    const char *wanted = strchr(condition, '=') + 1;
    size_t length = (size_t)(wanted - 1 - condition);
    bool has_key = false;
    for (const struct label *label = profile_label(profile, thread->labels); label;
         label = profile_label(profile, label->next)) {
        if (pool_length(&profile->strings, label->key) != length ||
            memcmp(profile_text(profile, label->key), condition, length) != 0)
            continue;
        has_key = true;
        value->size = 0;
        label_add_value(profile, label, value);
        if (same_text(text_string(value), wanted))
            return true;
    }
    value->size = 0;
    if (starts_with(condition, "comm="))
        text_add(value, profile_text(profile, thread->comm));
    else if (starts_with(condition, "pid=") || starts_with(condition, "tid="))
        text_add_signed(value, *condition == 'p' ? thread->pid : thread->tid);
    return !has_key && value->size && same_text(text_string(value), wanted);
}

/* Every key must match, with any of the values that are given for it. */
static pconv_error *judge_thread(const struct sample_filter *sample_filter,
                                 const struct profile *profile, const struct thread *thread,
                                 bool *is_kept)
{
    const struct sample_filter_options *options = sample_filter->options;
    bool has_name = !options->comms.count;
    VEC_EACH (comm, &options->comms)
        has_name |= same_text(*comm, profile_text(profile, thread->comm));
    /*
     * Text with a single id does not say whether that is the pid or the tid, so it may match
     * either.
     */
    *is_kept = has_name &&
               allows(&sample_filter->pids, thread->pid == UNKNOWN ? thread->tid : thread->pid) &&
               allows(&sample_filter->tids, thread->tid);
    AUTO_FREE struct text value = {0};
    VEC_EACH (condition, &options->conditions) {
        bool is_met = false;
        VEC_EACH (other, &options->conditions)
            is_met |= !strncmp(*other, *condition, strcspn(*condition, "=") + 1) &&
                      meets(profile, thread, *other, &value);
        *is_kept &= is_met;
    }
    return text_error(&value);
}

/*
 * A wait ends at its sample's time and may start long before --time does. Count only the overlap.
 */
static bool clip_to_window(const struct sample_filter *sample_filter, const struct profile *profile,
                           struct new_sample *sample, uint64_t since)
{
    uint64_t from = (uint64_t)sample_filter->from, to = (uint64_t)sample_filter->to;
    if (!event_is_waiting(profile, &profile->events.items[sample->event]) || sample->scale ||
        sample->weight <= 0)
        return since >= from && since <= to;
    uint64_t start = MAX(since - MIN(since, (uint64_t)sample->weight), from), end = MIN(since, to);
    if (start >= end)
        return false;
    sample->weight = (int64_t)(end - start);
    sample->time -= since - end;
    return true;
}

pconv_error *sample_filter_judge(struct sample_filter *sample_filter, const struct profile *profile,
                                 struct new_sample *sample, uint64_t first_time, bool *is_kept)
{
    while (sample_filter->keeps_thread.count <= sample->thread) {
        TRY(judge_thread(sample_filter, profile,
                         &profile->threads.items[sample_filter->keeps_thread.count], is_kept));
        TRY(vec_push(&sample_filter->keeps_thread, *is_kept));
    }
    bool is_timed = sample->time != NO_TIME;
    uint64_t since = is_timed ? sample->time - MIN(first_time, sample->time) : 0;
    sample_filter->highest_cpu = MAX(sample_filter->highest_cpu, sample->cpu);
    sample_filter->latest = MAX(sample_filter->latest, since);
    sample_filter->has_times |= is_timed;
    *is_kept = sample_filter->keeps_thread.items[sample->thread] &&
               allows(&sample_filter->cpus, sample->cpu) &&
               (!sample_filter->options->time ||
                (is_timed && clip_to_window(sample_filter, profile, sample, since)));
    return NULL;
}

enum trait {
    TRAIT_PID,
    TRAIT_TID,
    TRAIT_COMM,
    TRAIT_LABEL
};

struct listing {
    struct text *text;
    struct string_pool shown;
    struct text item;
};

static void list_item(struct listing *listing)
{
    size_t before = pool_count(&listing->shown);
    uint32_t id;
    pconv_error_free(pool_intern(&listing->shown, text_string(&listing->item), &id));
    if (pool_count(&listing->shown) > before && before <= MOST_SHOWN + 1)
        text_format(listing->text, "%s%s", before > 1 ? ", " : "",
                    before > MOST_SHOWN ? "..." : text_string(&listing->item));
    listing->item.size = 0;
}

static void list_trait(const struct profile *profile, enum trait trait, const char *title,
                       struct text *text)
{
    struct listing listing = {text};
    text_format(text, "; %s: ", title);
    VEC_EACH (thread, &profile->threads) {
        int32_t id = trait == TRAIT_PID && thread->pid != UNKNOWN ? thread->pid : thread->tid;
        if (trait == TRAIT_COMM)
            text_add(&listing.item, profile_text(profile, thread->comm));
        else if (trait != TRAIT_LABEL && id != UNKNOWN)
            text_add_signed(&listing.item, id);
        list_item(&listing);
        for (const struct label *label =
                 profile_label(profile, trait == TRAIT_LABEL ? thread->labels : 0);
             label; label = profile_label(profile, label->next)) {
            text_format(&listing.item, "%s=", profile_text(profile, label->key));
            label_add_value(profile, label, &listing.item);
            list_item(&listing);
        }
    }
    text_add(text, pool_count(&listing.shown) > 1 ? "" : "none");
    pool_deinit(&listing.shown);
    free(listing.item.data);
}

void sample_filter_describe_choices(const struct sample_filter *sample_filter,
                                    const struct profile *profile, struct text *text)
{
    const struct sample_filter_options *options = sample_filter->options;
    if (options->pids.count)
        list_trait(profile, TRAIT_PID, "pids", text);
    if (options->tids.count)
        list_trait(profile, TRAIT_TID, "tids", text);
    if (options->comms.count)
        list_trait(profile, TRAIT_COMM, "comms", text);
    if (options->conditions.count)
        list_trait(profile, TRAIT_LABEL, "labels", text);
    if (options->cpus.count && sample_filter->highest_cpu == UNKNOWN)
        text_add(text, "; CPUs: none (perf record --sample-cpu records them)");
    else if (options->cpus.count)
        text_format(text, "; CPUs: up to %d", sample_filter->highest_cpu);
    if (options->time && !sample_filter->has_times)
        text_add(text, "; times: none");
    else if (options->time)
        text_format(text, "; times: 0 to %.3f s", (double)sample_filter->latest / 1e9);
}
