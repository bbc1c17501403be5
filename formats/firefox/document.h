/*
 * A profile as its file has it. There are two layouts. The profiler and samply save the "processed"
 * one. Firefox itself writes Gecko's, whose tables are rows and whose frames are strings.
 */
#pragma once

#include "base/string_pool.h"
#include "io/json_stream.h"

/* For a null, and for a cell that the table lacks. */
#define NO_CELL INT64_MIN
/* Times and weights are kept with this many decimals, which makes milliseconds nanoseconds. */
#define FINE_DECIMALS 6

enum column_name {
    SAMPLE_STACK,
    SAMPLE_TIME,
    SAMPLE_TIME_DELTA,
    SAMPLE_WEIGHT,
    SAMPLE_CPU_TIME,
    STACK_FRAME,
    STACK_PREFIX,
    STACK_PREFIX_OFFSET,
    FRAME_FUNCTION,
    FRAME_ADDRESS,
    FRAME_LIBRARY,
    FRAME_LINE,
    FRAME_INLINE_DEPTH,
    FRAME_CATEGORY,
    FRAME_FLAGS,
    FRAME_TEXT,
    FUNCTION_NAME,
    FUNCTION_IS_JS,
    FUNCTION_RESOURCE,
    FUNCTION_FILE,
    FUNCTION_SOURCE,
    FUNCTION_LINE,
    FUNCTION_FLAGS,
    RESOURCE_LIBRARY,
    SOURCE_FILE,
    COLUMNS
};

typedef VEC(int64_t) column;

struct library {
    const char *path, *name, *code_id;
    uint64_t start, end, offset; /* only in Gecko's layout */
};

typedef VEC(struct library) library_list;

/* A thread's own tables, or those that all threads share. Versions differ in which are where. */
struct firefox_tables {
    column columns[COLUMNS];
    VEC(const char *) strings;
    library_list libraries;
};

struct firefox_thread {
    struct firefox_tables tables;
    const char *name, *weight_type;
    int32_t pid, tid;
    size_t process;
    bool is_whole;
};

/* The processed layout has one of these for all of its threads. */
struct firefox_process {
    struct firefox_tables shared;
    int64_t start_time, interval, version, processed_version;
    const char *cpu_time_unit;
    VEC(const char *) categories;
    bool is_shared_whole;

    /* Of meta.pconv. */
    const char *event, *unit;
    bool has_times;
};

/* A zeroed one is empty. Its strings may be NULL. */
struct firefox_document {
    struct string_pool texts;
    VEC(struct firefox_process) processes;
    VEC(struct firefox_thread) threads;
};

MUST_CHECK pconv_error *firefox_document_load(struct firefox_document *document,
                                              struct json_stream *json);
void firefox_document_deinit(struct firefox_document *document);
