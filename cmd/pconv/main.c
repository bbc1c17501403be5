#include "common/endings.h"
#include "common/heap.h"
#include "common/user_cache.h"
#include "pconv/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void take(void *context, const char *name, const char *value);

static const struct flag flags[] = {
    {"output", 'o', "FILE", "write FILE, in the format that its name says; may be repeated"},
    {"to", 't', "FORMAT", "the outputs' format; without -o, write to standard output"},
    {"out-dir", 0, "DIR", "convert each input, or each profile in a folder, to a file under DIR"},
    {"batch", 0, "FILE", "run a job for each line of JSON, and answer it with a line"},
    {"quiet", 'q', NULL, "print only errors"},
    {"verbose", 'v', NULL, "say where each module's names came from"},
    {"list-formats", 0, NULL, "list the formats, and the endings that select them"},
    {"from", 'f'},
    {"jobs", 'j'},
    {0},
};

static const struct command pconv = {
    .name = "pconv",
    .synopsis =
        "usage: pconv [OPTION]... INPUT... [-o OUTPUT]...\n"
        "       pconv [OPTION]... --out-dir DIR -t FORMAT INPUT...\n"
        "       pconv [OPTION]... --batch FILE\n"
        "Converts profiles and names their frames. Several inputs merge; - is standard input.\n"
        "Without -o or -t, prints the functions with most weight.\n",
    .epilogue = "Example: pconv perf.data -o out.pprof\nThe manual is pconv(1).\n",
    .flags = flags,
    .take = take,
};

static void take(void *context, const char *name, const char *value)
{
    struct request *request = context;
    if (!name) {
        request->inputs[request->input_count++] = value;
    } else if (strcmp(name, "out-dir") == 0) {
        request->out_dir = value;
    } else if (strcmp(name, "batch") == 0) {
        request->batch = value;
    } else if (strcmp(name, "output") == 0) {
        request->outputs[request->output_count++] = value;
    } else if (strcmp(name, "to") == 0) {
        request->format = value;
    } else if (strcmp(name, "list-formats") == 0) {
        request->lists_formats = true; /* a --plugin may follow */
    } else {
        request->quiet = strcmp(name, "quiet") == 0;
        request->verbose = !request->quiet;
    }
}

int main(int count, char **words)
{
    heap_configure();
    endings_guard(EXIT_FAILED);
    static struct request request = {&pconv};
    request.inputs = calloc((size_t)count + 1, sizeof *request.inputs);
    request.outputs = calloc((size_t)count + 1, sizeof *request.outputs);
    if (!request.inputs || !request.outputs) {
        perror(pconv.name);
        return EXIT_FAILED;
    }
    request.options = options_with_user_cache(&pconv);
    parse_arguments(&pconv, count, words, request.options, &request);
    if (request.lists_formats) {
        list_formats(request.options);
        finish(&pconv, EXIT_SUCCESS);
    }
    if (!request.input_count && !request.batch)
        fail_usage(&pconv, "no input was given");
    refuse_glob_after_diff(&request, words);
    int status = request.out_dir || request.batch ? run_batch(&request) : run_one(&request);
    free(request.inputs);
    pconv_options_free(request.options);
    free(request.outputs);
    return status;
}
