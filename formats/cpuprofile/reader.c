#include "formats/cpuprofile/tree.h"
#include "formats/format.h"

static pconv_error *read_cpuprofile(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(json_stream_destroy) struct json_stream *json = NULL;
    SCOPED(v8_tree_deinit) struct v8_tree tree = {0};
    uint32_t thread;
    TRY(json_stream_create(input, builder->feedback, &json));
    TRY(v8_tree_read(&tree, builder, json));
    TRY(json_stream_finish(json, "JSON", false));
    TRY(builder_add_thread(builder, (struct task_ids){UNKNOWN, UNKNOWN}, NULL, 0, &thread));
    return v8_tree_add_samples(&tree, builder, thread, input->name);
}

static bool recognize(const uint8_t *head, size_t size)
{
    return (json_head_has_key(head, size, "nodes") && json_head_has_key(head, size, "callFrame")) ||
           (json_head_has_key(head, size, "startTime") && json_head_has_key(head, size, "samples"));
}

const pconv_format cpuprofile_format = {
    .size = sizeof(pconv_format),
    .name = "cpuprofile",
    .description = "V8's CPU profile, as node --cpu-prof and DevTools write it",
    .recognize = recognize,
    .read = read_cpuprofile,
};
