/* perf's names for events also say how they were sampled, which does not change what they count. */
#pragma once

#include "base/text.h"

/* Appends what is counted: "cpu-clock" for "cpu-clock:ppp" or "cpu-clock/freq=99/". */
void event_name_add_counted(struct text *text, const char *name);
