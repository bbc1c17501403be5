#include "formats/flamegraph/xml.h"

void text_add_xml(struct text *text, const char *string)
{
    for (;; string++) {
        size_t plain = strcspn(string, "<>&\xef");
        text_add_bytes(text, string, plain);
        if (!*(string += plain))
            return;
        /* U+FFFE and U+FFFF are valid UTF-8, and forbidden in XML. */
        bool is_forbidden =
            starts_with(string, "\xef\xbf\xbe") || starts_with(string, "\xef\xbf\xbf");
        text_add(text, *string == '<'   ? "&lt;"
                       : *string == '>' ? "&gt;"
                       : *string == '&' ? "&amp;"
                       : is_forbidden   ? "\xef\xbf\xbd"
                                        : "\xef");
        string += is_forbidden ? 2 : 0;
    }
}
