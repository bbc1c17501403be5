#include "formats/flamegraph/palette.h"

#include "base/hash_index.h"

#include <math.h>

struct hue {
    double degrees, spread, saturation, lightness;
};

static const struct {
    const char *name;
    struct hue hue;
} tints[TINTS] = {
    {"native", {19, 22, 0.92, 0.68}}, {"kernel", {208, 18, 0.75, 0.70}},
    {"JIT", {125, 40, 0.48, 0.66}},   {"interpreter", {275, 24, 0.62, 0.78}},
    {"marker", {220, 0, 0.12, 0.84}}, {"inlined", {49, 10, 0.90, 0.70}},
    {"unnamed", {0, 0, 0, 0.72}},
};

/* As PALETTE_NAMES lists them, from the second on. */
static const struct hue plain_palettes[] = {
    {26, 48, 0.92, 0.63}, {135, 50, 0.55, 0.62}, {235, 20, 0.60, 0.76}, {185, 20, 0.55, 0.62},
    {2, 10, 0.80, 0.70},  {120, 20, 0.50, 0.64}, {215, 16, 0.75, 0.72}, {180, 14, 0.55, 0.62},
    {54, 8, 0.80, 0.64},  {290, 16, 0.55, 0.74}, {30, 12, 0.92, 0.63},
};

const char *tint_name(enum tint tint)
{
    return tints[tint].name;
}

bool palette_shows_kinds(unsigned palette)
{
    return !palette || palette > COUNT_OF(plain_palettes);
}

static uint32_t to_rgb(double degrees, double saturation, double lightness)
{
    static const int channel_offsets[] = {0, 8, 4};
    uint32_t color = 0;
    for (size_t i = 0; i < COUNT_OF(channel_offsets); i++) {
        double sector = fmod(channel_offsets[i] + (degrees + 360) / 30, 12);
        double level = lightness - saturation * fmin(lightness, 1 - lightness) *
                                       fmax(-1, fmin(fmin(sector - 3, 9 - sector), 1));
        color = color << 8 | (uint32_t)lround(255 * level);
    }
    return color;
}

uint32_t palette_color(unsigned palette, enum tint tint, const char *name)
{
    struct hue hue = palette_shows_kinds(palette) || tint == TINT_MARKER
                         ? tints[tint].hue
                         : plain_palettes[palette - 1];
    uint32_t hash = name ? hash_bytes(name, strlen(name)) : 0x8080;
    return to_rgb(hue.degrees + hue.spread * ((hash & 0xff) / 255.0 - 0.5), hue.saturation,
                  hue.lightness + 0.1 * ((hash >> 8 & 0xff) / 255.0 - 0.5));
}

int palette_step_of_change(int64_t base, int64_t now, uint64_t width)
{
    if (!base != !now)
        return now ? STEP_NEW : STEP_GONE;
    double change = ((double)now - (double)base) / (double)MAX(width, 1);
    return (int)copysign(round(CHANGE_STEPS * sqrt(fmin(fabs(change), 1))), change);
}

uint32_t palette_color_of_step(int step)
{
    if (step == STEP_GONE || step == STEP_NEW)
        return step == STEP_GONE ? to_rgb(165, 0.55, 0.58) : to_rgb(42, 0.95, 0.60);
    double strength = (double)abs(step) / CHANGE_STEPS;
    return to_rgb(step > 0 ? 4 : 215, 0.85 * fmin(3 * strength, 1), 0.88 - 0.26 * strength);
}
