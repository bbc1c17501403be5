#include "base/pattern.h"

#include "base/text.h"

#include <errno.h>

pconv_error *pattern_compile(struct pattern *pattern, const char *text)
{
    if (!text)
        return NULL;
    bool ignores_case = starts_with(text, "(?i)");
    /* As an expression, a pasted "[libz.so+0x4970]" would match any name with one of its letters.
     */
    bool is_literal = *text == '[' && ends_with(text, "]") && strstr(text, "+0x");
    AUTO_FREE struct text posix = {0};
    for (const char *at = text; is_literal && *at; at++) {
        text_add(&posix, strchr("[.+*?(){|^$\\", *at) ? "\\" : "");
        text_add_char(&posix, *at);
    }
    for (const char *at = text + (ignores_case ? 4 : 0); !is_literal && *at;) {
        size_t length = starts_with(at, "(?:") ? 3 : *at == '\\' && at[1] ? 2 : 1;
        if (starts_with(at, "\\d"))
            text_add(&posix, "[0-9]");
        else
            text_add_bytes(&posix, at, length == 3 ? 1 : length);
        at += length;
    }
    int fault = regcomp(&pattern->compiled, text_string(&posix),
                        REG_EXTENDED | REG_NOSUB | (ignores_case ? REG_ICASE : 0));
    if ((pattern->is_set = !fault))
        return text_error(&posix);
    char cause[128];
    regerror(fault, &pattern->compiled, cause, sizeof cause);
    return fault == REG_ESPACE
               ? error_no_memory()
               : error_new(PCONV_ERROR_USAGE, "'%s' is not a regular expression: %s", text, cause);
}

bool pattern_matches(struct pattern *pattern, const char *text)
{
    errno = 0; /* glibc reports any failure as no match */
    bool matches = pattern->is_set && *text && regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
    pattern->lacks_memory |= !matches && errno == ENOMEM;
    return matches;
}

void pattern_deinit(struct pattern *pattern)
{
    if (pattern->is_set)
        regfree(&pattern->compiled);
}

pconv_error *pattern_check(const char *text)
{
    SCOPED(pattern_deinit) struct pattern pattern = {0};
    return pattern_compile(&pattern, text);
}
