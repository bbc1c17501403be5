/*
 * In `--diff old*` the shell makes all but the first old run an input. They would count as new
 * runs, and hide a regression. The pattern is gone by now, so places and names have to tell.
 */
#include "pconv/request.h"

#include <string.h>

static bool is_input(const struct request *request, const char *word)
{
    for (size_t i = 0; i < request->input_count; i++)
        if (request->inputs[i] == word)
            return true;
    return false;
}

/* How many inputs directly follow the value, or -1 if the word at this place is not --diff. */
static int count_followers(const struct request *request, char **words)
{
    if (strcmp(*words, "--diff") != 0 || !words[1] || is_input(request, words[1]))
        return -1;
    int count = 0;
    while (words[2 + count] && is_input(request, words[2 + count]))
        count++;
    return count;
}

/* How many characters some names have in common at each end. */
struct likeness {
    size_t start, end;
};

static struct likeness likeness_of(const char *name, const char *const *others, size_t count)
{
    size_t length = strlen(name);
    struct likeness least = {length, length};
    for (size_t i = 0; i < count; i++) {
        size_t other = strlen(others[i]), start = 0, end = 0;
        while (start < least.start && name[start] == others[i][start])
            start++;
        while (end < least.end && end < other &&
               name[length - 1 - end] == others[i][other - 1 - end])
            end++;
        least = (struct likeness){start, end};
    }
    return least;
}

/* Whether the input after the base is named more like the base than like the other inputs. */
static bool is_like_base(const struct request *request, const char *base, const char *next,
                         bool is_only_base)
{
    struct likeness to_base = likeness_of(next, &base, 1),
                    to_inputs = likeness_of(next, request->inputs, request->input_count);
    if (to_base.start != to_inputs.start)
        return to_base.start > to_inputs.start;
    /* In `--diff run1 run2 run3`, nothing shows where the old runs end. */
    bool is_one_series = is_only_base && to_base.start && next[to_base.start - 1] != '/';
    return is_one_series || to_base.end > to_inputs.end;
}

void refuse_glob_after_diff(const struct request *request, char **words)
{
    size_t bases = 0, followers = 0, pairs = 0;
    for (char **word = words + 1; *word; word++) {
        int count = count_followers(request, word);
        bases += count >= 0;
        pairs += count == 1;
        followers += count > 0 ? (size_t)count : 0;
    }
    bool has_inputs_elsewhere = followers < request->input_count;
    if (pairs == bases && !has_inputs_elsewhere)
        return;
    for (char **word = words + 1; *word; word++)
        if (count_followers(request, word) > 0 &&
            (has_inputs_elsewhere || is_like_base(request, word[1], word[2], bases == 1)))
            fail_usage(request->command,
                       "%s follows --diff %s, and would count as a new run. For several old runs, "
                       "give a folder or quote the pattern: --diff 'old*'. If it is a new run, "
                       "put it before --diff",
                       word[2], word[1]);
}
