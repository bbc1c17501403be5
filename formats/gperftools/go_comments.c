/* Go gives no mappings in its text. Instead it names each stack's frames in the comments after it.
 */
#include "base/scan.h"
#include "formats/common/symbol_text.h"
#include "formats/gperftools/gperftools.h"

#include <jansson.h>

pconv_error *go_comment_add_frame(pconv_builder *builder, char *line, frame_list *frames)
{
    struct printed_frame printed = {0};
    char *at = line + strlen("#\t");
    if (!starts_with(line, "#\t0x") || !scan_hex(&at, &printed.address) ||
        (!printed.address && !*at))
        return NULL;
    char *name = scan_blanks(at), *tab = strchr(name, '\t');
    if (tab) {
        *tab = '\0';
        printed_read_position(scan_blanks(tab + 1), &printed);
    }
    printed_take_offset(name);
    TRY(vec_push(frames, 0));
    return builder_add_named_frame(builder, &(struct place_spec){.address = printed.address},
                                   &(struct line_spec){name, .file = printed.file, printed.line},
                                   *name != '\0', vec_last(frames));
}

pconv_error *go_comment_add_labels(pconv_builder *builder, const char *line, uint32_t *labels)
{
    if (!starts_with(line, "# labels: "))
        return NULL;
    json_error_t fault;
    json_t *object = json_loads(line + strlen("# labels: "), 0, &fault), *value;
    TRY_ALLOC(object || json_error_code(&fault) != json_error_out_of_memory);
    pconv_error *error = NULL;
    const char *key;
    json_object_foreach(object, key, value)
    {
        if (!error && json_is_string(value))
            error = builder_add_label(builder, &(struct label_spec){key, json_string_value(value)},
                                      labels);
    }
    json_decref(object);
    return error;
}
