/*
 * The Firefox Profiler's JSON. Its tables are columns of equal length that refer to each other by
 * index: a sample to a stack, a stack to its caller's stack and a frame, a frame to a function.
 * What pconv writes also has meta.pconv, so that it reads back with its own event and unit.
 */
#pragma once

#include "formats/format.h"

pconv_error *firefox_write(const pconv_profile *view, pconv_sink *sink);
