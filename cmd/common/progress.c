#include "common/progress.h"

#include <stdio.h>
#include <time.h>

#define SECONDS_BEFORE_FIRST 0.5
#define SECONDS_BETWEEN 0.1
#define WIDTH 30
#define ERASE_LINE "\r\033[K"

static double now(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void progress_bar_start(struct progress_bar *bar)
{
    *bar = (struct progress_bar){now() + SECONDS_BEFORE_FIRST, false};
}

bool progress_bar_update(void *context, const char *phase, uint64_t done, uint64_t total)
{
    struct progress_bar *bar = context;
    if (now() < bar->next_drawing)
        return true;
    *bar = (struct progress_bar){now() + SECONDS_BETWEEN, true};
    if (!total || done > total) {
        fprintf(stderr, ERASE_LINE "%s...", phase);
        return true;
    }
    double share = (double)done / (double)total;
    fprintf(stderr, ERASE_LINE "%-10s [%-*.*s] %3.0f%%", phase, WIDTH, (int)(share * WIDTH),
            "##############################", 100 * share);
    return true;
}

void progress_bar_erase(struct progress_bar *bar)
{
    if (bar->visible)
        fputs(ERASE_LINE, stderr);
    bar->visible = false;
}
