/*
 * A place is a file name, and a claim is one job's use of it. Each place keeps its claims in the
 * order of the jobs' lines. A job may run once no earlier claim on any of its places conflicts with
 * its own. The outputs of --split-by are only known when the job ends, so it first claims a
 * pattern, and the real names later.
 */
#include "batch/claims.h"

#include "batch/job_files.h"
#include "io/file.h"
#include "io/output.h"

#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>

enum use {
    USE_READ,
    USE_REPLACE,
    USE_IN_TURN, /* a stream or a descriptor, where a later job destroys nothing */
};

/* A name in a folder, or one end of a stream. */
struct place {
    char *key;
    TAILQ_HEAD(, claim) claims; /* those of unanswered jobs, in line order */
    size_t writers;             /* how many of the claims write */
    TAILQ_ENTRY(place) in_unclaimed;

    /* The last answered job that had this place as an output. */
    uint64_t writer_line, answered_at;
    bool was_written;
};

struct claim {
    struct claimant *claimant;
    struct place *place;
    enum use use;
    bool is_part; /* of --split-by, so it was claimed out of the order of lines */
    TAILQ_ENTRY(claim) link;
    char path[];
};

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct place *)a)->key, ((const struct place *)b)->key);
}

static void free_place(void *place)
{
    free(((struct place *)place)->key);
    free(place);
}

void claims_init(struct claims *claims)
{
    *claims = (struct claims){PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&claims->unclaimed);
    TAILQ_INIT(&claims->splitting);
    TAILQ_INIT(&claims->unanswered);
}

void claims_deinit(struct claims *claims)
{
    tdestroy(claims->places, free_place);
    pthread_mutex_destroy(&claims->lock);
}

/*
 * Makes a key that is the same for every spelling of the path. The key stays empty for a device,
 * and for a path on which the job will fail anyway.
 */
static pconv_error *name_place(const char *path, enum file_role role, struct text *key,
                               enum use *use)
{
    struct stat status;
    bool is_written = role == FILE_OUTPUT || role == FILE_PARTS;
    *use = !is_written ? USE_READ : descriptor_named(path) < 0 ? USE_REPLACE : USE_IN_TURN;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        *use = USE_IN_TURN;
        if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
            file_add_key(key, &status, is_written ? "in" : "out");
        return text_error(key);
    }
    AUTO_FREE char *target = NULL;
    TRY(output_target_of(path, &target));
    file_add_entry_key(key, target);
    return text_error(key);
}

/* Resolves the folders in the first `known` bytes. Adds nothing if they do not exist. */
static void add_absolute(struct text *absolute, const char *path, size_t known)
{
    char folder[PATH_MAX], real[PATH_MAX];
    while (known && path[known - 1] != '/')
        known--;
    snprintf(folder, sizeof folder, "%.*s.", (int)known, path);
    if (realpath(folder, real))
        text_format(absolute, "%s/%s", real[1] ? real : "", path + known);
}

/* A folder or a pattern of --diff stands for files that earlier jobs may have yet to write. */
static pconv_error *note_search(struct claimant *claimant, const char *base)
{
    struct stat status;
    bool exists = stat(base, &status) == 0;
    size_t fixed = strcspn(base, "*?[{");
    if (exists ? !S_ISDIR(status.st_mode) : !base[fixed])
        return NULL;
    AUTO_FREE struct text start = {0}, absolute = {0};
    text_format(&start, "%.*s%s", (int)(exists ? strlen(base) : fixed), base, exists ? "/" : "");
    TRY(text_error(&start));
    add_absolute(&absolute, start.data, start.size);
    TRY(text_error(&absolute));
    return absolute.size ? string_list_add(&claimant->searches, absolute.data) : NULL;
}

static bool is_taken_in(const struct claim *claim, const string_list *searches)
{
    AUTO_FREE struct text path = {0};
    add_absolute(&path, claim->path, strlen(claim->path));
    VEC_EACH (search, searches)
        if (starts_with(text_string(&path), *search) || path.failed)
            return true;
    return false;
}

/* The functions down to claim_parts are called with the lock held. */
static void forget_place(struct claims *claims, struct place *place)
{
    tdelete(place, &claims->places, by_key);
    free_place(place);
}

/* Forgets old writes, except those that a running --split-by job may still collide with. */
static void forget_before(struct claims *claims, uint64_t moment)
{
    if (!TAILQ_EMPTY(&claims->splitting))
        moment = TAILQ_FIRST(&claims->splitting)->sent_at;
    for (struct place *place = TAILQ_FIRST(&claims->unclaimed), *next;
         place && place->answered_at < moment; place = next) {
        next = TAILQ_NEXT(place, in_unclaimed);
        TAILQ_REMOVE(&claims->unclaimed, place, in_unclaimed);
        forget_place(claims, place);
    }
}

static struct place *take_place(struct claims *claims, char *key)
{
    struct place **found = tfind(&(struct place){key}, &claims->places, by_key);
    if (found) {
        if (TAILQ_EMPTY(&(*found)->claims))
            TAILQ_REMOVE(&claims->unclaimed, *found, in_unclaimed);
        return *found;
    }
    struct place *place = calloc(1, sizeof *place);
    if (!place)
        return NULL;
    TAILQ_INIT(&place->claims);
    if ((place->key = strdup(key)) && tsearch(place, &claims->places, by_key))
        return place;
    free_place(place);
    return NULL;
}

static pconv_error *add_claim(void *context, const char *path, enum file_role role)
{
    struct claimant *claimant = context;
    AUTO_FREE struct text key = {0};
    enum use use;
    TRY(name_place(path, role, &key, &use));
    if (!key.size)
        return NULL;
    if (role == FILE_PARTS)
        return string_list_add(&claimant->part_patterns, key.data);
    TRY(vec_reserve(&claimant->list, 1));
    struct claim *claim = malloc(sizeof *claim + strlen(path) + 1);
    struct place *place = claim ? take_place(claimant->claims, key.data) : NULL;
    if (!place) {
        free(claim);
        return error_no_memory();
    }
    *claim = (struct claim){claimant, place, use};
    memcpy(claim->path, path, strlen(path) + 1);
    TAILQ_INSERT_TAIL(&place->claims, claim, link);
    place->writers += use != USE_READ;
    claimant->list.items[claimant->list.count++] = claim;
    return NULL;
}

static pconv_error *refuse(const struct claim *claim, uint64_t line, const char *verb)
{
    return error_new(PCONV_ERROR_USAGE,
                     "%s: the job on line %" PRIu64 " %s this file too; use another name, or send "
                     "this job after that one's answer",
                     claim->path, line, verb);
}

static pconv_error *check_against_answered(const struct claim *claim)
{
    const struct place *place = claim->place;
    if (place->answered_at < claim->claimant->sent_at)
        return NULL;
    if (claim->use == USE_REPLACE && place->was_written)
        return refuse(claim, place->writer_line, "writes");
    if (claim->use == USE_READ && !place->was_written)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: the job on line %" PRIu64 " was to write this file, and failed",
                         claim->path, place->writer_line);
    return NULL;
}

static bool fits_pattern(const char *key, const char *pattern)
{
    size_t before = strcspn(pattern, PART_MARK);
    return pattern[before] && strncmp(key, pattern, before) == 0 &&
           ends_with(key + before, pattern + before + 1);
}

static bool may_be_earlier_part(const struct claim *claim)
{
    for (const struct claimant *other = TAILQ_FIRST(&claim->claimant->claims->splitting);
         other && other->line < claim->claimant->line; other = TAILQ_NEXT(other, in_splitting))
        VEC_EACH (pattern, &other->part_patterns)
            if (fits_pattern(claim->place->key, *pattern))
                return true;
    return false;
}

/* The first unanswered job that is ahead of this claim and cannot run beside it. */
static const struct claim *find_obstacle(const struct claim *claim)
{
    if (!claim->place->writers)
        return NULL;
    for (const struct claim *other = TAILQ_FIRST(&claim->place->claims); other != claim;
         other = TAILQ_NEXT(other, link))
        if (other->claimant != claim->claimant &&
            (other->use != USE_READ || claim->use != USE_READ))
            return other;
    return NULL;
}

static bool may_search_earlier_output(const struct claimant *claimant)
{
    for (const struct claimant *other = TAILQ_FIRST(&claimant->claims->unanswered);
         claimant->searches.count && other != claimant; other = TAILQ_NEXT(other, in_unanswered)) {
        if (other->part_patterns.count)
            return true;
        VEC_EACH (claim, &other->list)
            if ((*claim)->use == USE_REPLACE && is_taken_in(*claim, &claimant->searches))
                return true;
    }
    return false;
}

static void decide(struct claimant *claimant)
{
    bool must_wait = may_search_earlier_output(claimant);
    VEC_EACH (each, &claimant->list) {
        const struct claim *claim = *each, *other = find_obstacle(claim);
        /*
         * Normally wait, since the earlier job may fail and free the name. But a stream may never
         * end.
         */
        if (other && claim->use == USE_REPLACE && other->use != USE_READ &&
            other->claimant->uses_stream) {
            claimant->refusal = refuse(claim, other->claimant->line, "writes");
            break;
        }
        must_wait |= other || may_be_earlier_part(claim);
    }
    claimant->is_decided = claimant->refusal || !must_wait;
    for (size_t i = 0; !must_wait && !claimant->refusal && i < claimant->list.count; i++)
        claimant->refusal = check_against_answered(claimant->list.items[i]);
}

/* Later jobs that name a part are waiting for this one, so only earlier ones can be in the way. */
static pconv_error *check_part(const struct claim *claim)
{
    for (const struct claim *other = TAILQ_FIRST(&claim->place->claims); other != claim;
         other = TAILQ_NEXT(other, link))
        if (other->claimant != claim->claimant &&
            (other->is_part || other->claimant->line < claim->claimant->line))
            return refuse(claim, other->claimant->line,
                          other->use == USE_READ ? "reads" : "writes");
    return check_against_answered(claim);
}

static void drop_claim(struct claims *claims, struct claim *claim)
{
    struct place *place = claim->place;
    TAILQ_REMOVE(&place->claims, claim, link);
    place->writers -= claim->use != USE_READ;
    free(claim);
    if (!TAILQ_EMPTY(&place->claims))
        return;
    if (place->answered_at)
        TAILQ_INSERT_TAIL(&claims->unclaimed, place, in_unclaimed);
    else
        forget_place(claims, place);
}

/* Claims all of a job's parts or none, so that two jobs cannot refuse each other. */
static pconv_error *claim_parts(void *context, const string_list *paths)
{
    struct claimant *claimant = context;
    pconv_error *error = NULL;
    pthread_mutex_lock(&claimant->claims->lock);
    size_t first = claimant->list.count;
    for (size_t i = 0; !error && i < paths->count; i++)
        error = add_claim(claimant, paths->items[i], FILE_OUTPUT);
    for (size_t i = first; !error && i < claimant->list.count; i++) {
        claimant->list.items[i]->is_part = true;
        error = check_part(claimant->list.items[i]);
    }
    while (error && claimant->list.count > first)
        drop_claim(claimant->claims, claimant->list.items[--claimant->list.count]);
    pthread_mutex_unlock(&claimant->claims->lock);
    return error;
}

pconv_error *claimant_enter(struct claimant *claimant, pconv_job *job)
{
    struct claims *claims = claimant->claims;
    job->approve_parts = claim_parts;
    job->approve_context = claimant;
    pthread_mutex_lock(&claims->lock);
    forget_before(claims, claimant->sent_at);
    pconv_error *error = job_each_file(job, add_claim, claimant);
    VEC_EACH (base, &job->options->bases)
        if (!error)
            error = note_search(claimant, *base);
    claimant->has_entered = true;
    TAILQ_INSERT_TAIL(&claims->unanswered, claimant, in_unanswered);
    if ((claimant->is_listed = job->options->split_by))
        TAILQ_INSERT_TAIL(&claims->splitting, claimant, in_splitting);
    pthread_mutex_unlock(&claims->lock);
    return error;
}

bool claimant_is_decided(struct claimant *claimant)
{
    pthread_mutex_lock(&claimant->claims->lock);
    if (!claimant->is_decided)
        decide(claimant);
    bool is_decided = claimant->is_decided;
    pthread_mutex_unlock(&claimant->claims->lock);
    return is_decided;
}

void claimant_leave(struct claimant *claimant, bool has_succeeded, uint64_t now)
{
    struct claims *claims = claimant->claims;
    pthread_mutex_lock(&claims->lock);
    VEC_EACH (claim, &claimant->list) {
        struct place *place = (*claim)->place;
        /* A job that failed must not erase the record of another job that did write the file. */
        bool is_others = place->was_written && place->answered_at >= claimant->sent_at;
        if ((*claim)->use != USE_READ && (has_succeeded || !is_others)) {
            place->writer_line = claimant->line;
            place->answered_at = now;
            place->was_written = has_succeeded;
        }
        drop_claim(claims, *claim);
    }
    if (claimant->has_entered)
        TAILQ_REMOVE(&claims->unanswered, claimant, in_unanswered);
    if (claimant->is_listed)
        TAILQ_REMOVE(&claims->splitting, claimant, in_splitting);
    pthread_mutex_unlock(&claims->lock);
    free(claimant->list.items);
    string_list_deinit(&claimant->searches);
    string_list_deinit(&claimant->part_patterns);
}
