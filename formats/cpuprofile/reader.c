#include "formats/cpuprofile/tree.h"
#include "formats/format.h"

static pconv_error *read_cpuprofile(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(json_stream_destroy) struct json_stream *json = NULL;
    SCOPED(v8_tree_deinit) struct v8_tree tree = {0};
    struct v8_thread thread = {0};
    TRY(json_stream_create(input, builder_feedback(builder), &json));
    TRY(v8_tree_read(&tree, builder, json));
    TRY(json_stream_finish(json, "JSON", false));
    if (!tree.nodes.count)
        return error_new(PCONV_ERROR_INPUT, "%s: the JSON has no nodes of a V8 CPU profile",
                         input->name);
    TRY(builder_add_thread(builder, (struct task_ids){UNKNOWN, UNKNOWN}, NULL, 0, &thread.id));
    return v8_tree_add_samples(&tree, builder, &thread, input->name);
}

/* V8's heap profile has a "head" too, with sizes in the place of hits. */
static bool recognize(const uint8_t *head, size_t size)
{
    if (json_head_has_key(head, size, "functionName"))
        return json_head_has_pair(head, size, "nodes", "[{") ||
               (json_head_has_pair(head, size, "head", "{") &&
                !json_head_has_key(head, size, "selfSize") &&
                (json_head_has_key(head, size, "hitCount") ||
                 json_head_has_pair(head, size, "samples", "[#")));
    /* The nodes may follow a list that is longer than the head. */
    return size >= HEAD_SIZE && (json_head_has_pair(head, size, "timeDeltas", "[#") ||
                                 (json_head_has_outer_key(head, size, "startTime") &&
                                  json_head_has_pair(head, size, "samples", "[#")));
}

const pconv_format cpuprofile_format = {
    .size = sizeof(pconv_format),
    .name = "cpuprofile",
    .description = "V8's CPU profile, as node --cpu-prof and DevTools write it",
    .recognize = recognize,
    .read = read_cpuprofile,
};
