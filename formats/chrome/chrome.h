/*
 * pconv adds "otherData": {"pconv": {"event", "unit", "nanosecondsPerUnit", "hasTimes"}}, so that a
 * trace reads back with the weights that its slices stand for. A slice's "cat" is its frame's kind.
 */
#pragma once

#include "formats/format.h"

pconv_error *chrome_write(const pconv_profile *view, pconv_sink *sink);
