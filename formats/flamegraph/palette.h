/* Colours that mean something, and are the same on every run. All are light enough for dark labels.
 */
#pragma once

#include "base/common.h"

/* flamegraph.pl's names. Those of its palettes that tell kinds of code apart all mean "kind" here.
 */
#define PALETTE_NAMES \
    "kind|hot|mem|io|wakeup|red|green|blue|aqua|yellow|purple|orange|java|js|perl|chain"

enum tint {
    TINT_NATIVE,
    TINT_KERNEL,
    TINT_JIT,
    TINT_INTERPRETER,
    TINT_MARKER,
    TINT_INLINED,
    TINT_UNNAMED,
    TINTS,
};

const char *tint_name(enum tint tint);
bool palette_shows_kinds(unsigned palette);

/* 0xRRGGBB. The name varies the shade, so that neighbours differ; NULL gives the middle one. */
uint32_t palette_color(unsigned palette, enum tint tint, const char *name);

/* A change runs in steps from blue, through grey at 0, to red. What is gone or new has its own
 * colour. */
enum {
    CHANGE_STEPS = 16,
    STEP_GONE = -CHANGE_STEPS - 1,
    STEP_NEW = CHANGE_STEPS + 1,
};

int palette_step_of_change(int64_t base, int64_t now, uint64_t width);
uint32_t palette_color_of_step(int step);
