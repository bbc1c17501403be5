/* A progress bar on standard error, which appears only once the work has taken a while. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress_bar {
    double next_drawing; /* in monotonic seconds */
    bool visible;
};

void progress_bar_start(struct progress_bar *bar);

/* A pconv_progress_fn, whose context is the bar. */
bool progress_bar_update(void *context, const char *phase, uint64_t done, uint64_t total);

void progress_bar_erase(struct progress_bar *bar);
