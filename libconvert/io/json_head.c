#include "io/json_head.h"

#include "io/recode.h"

const char *json_after_space(const char *at, const char *end)
{
    for (size_t size = 1; at < end && size; at += size)
        size = *at && strchr(" \t\r\n", *at) ? 1 : byte_order_mark_size(at, (size_t)(end - at));
    return at;
}

bool json_opens_document(const char *at, const char *end)
{
    const char *next = json_after_space(at + 1, end);
    if (*at == '{')
        return next == end || *next == '"' || *next == '}';
    return *at == '[' && (next == end || *next == '{' || *next == ']');
}

static const char *after_string(const char *at, const char *end)
{
    for (at++; at < end && *at != '"' && *at != '\n'; at++)
        at += *at == '\\' && at + 1 < end;
    return at + (at < end && *at == '"');
}

static bool value_starts_with(const char *at, const char *end, const char *start)
{
    for (; *start; start++, at++) {
        at = json_after_space(at, end);
        if (at == end ||
            !(*start == '#' ? *at >= '0' && *at <= '9' : *start == '?' || *start == *at))
            return false;
    }
    return true;
}

/* Looks only inside documents that start a line, since a name in other text may look like a key. */
static bool has_key_within(const uint8_t *head, size_t size, const char *key, size_t most_objects,
                           const char *value)
{
    const char *at = (const char *)head, *end = at + size;
    size_t length = strlen(key), open = 0, objects = 0;
    if (!memmem(head, size, key, length))
        return false;
    while ((at = json_after_space(at, end)) < end) {
        if (!open && !json_opens_document(at, end)) {
            at = memchr(at, '\n', (size_t)(end - at));
            at = at ? at : end;
        } else if (*at == '"') {
            const char *text = at + 1;
            at = after_string(at, end);
            bool matches = (size_t)(at - text) == length + 1 && memcmp(text, key, length) == 0;
            at = json_after_space(at, end);
            if (matches && objects <= most_objects && at < end && *at == ':' &&
                value_starts_with(at + 1, end, value))
                return true;
        } else {
            open += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
            objects = open ? objects + (*at == '{') - (*at == '}' && objects) : 0;
            at++;
        }
    }
    return false;
}

bool json_head_has_key(const uint8_t *head, size_t size, const char *key)
{
    return has_key_within(head, size, key, SIZE_MAX, "");
}

bool json_head_has_outer_key(const uint8_t *head, size_t size, const char *key)
{
    return has_key_within(head, size, key, 1, "");
}

bool json_head_has_pair(const uint8_t *head, size_t size, const char *key, const char *value)
{
    return has_key_within(head, size, key, SIZE_MAX, value);
}
