/* Methods as libperf-jvmti names them, in the notation of class files: LApp;hot([II)D. */
#pragma once

#include "base/text.h"

/* Whether the name has that outline. */
bool java_is_descriptor(const char *name);

/*
 * Adds the name that HotSpot's own perf map gives the method: double App.hot(int[], int). Returns
 * false, with a part of it added, if the descriptor is malformed.
 */
bool java_add_method(struct text *text, const char *descriptor);
