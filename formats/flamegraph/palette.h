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
/* From -1, blue, through 0, grey, to 1, red. */
uint32_t palette_color_of_change(double change);
