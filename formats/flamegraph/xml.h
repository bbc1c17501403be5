/* Text as XML holds it. */
#pragma once

#include "base/text.h"

/* The string must be printable UTF-8. */
void text_add_xml(struct text *text, const char *string);
