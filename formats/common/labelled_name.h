/* Names that say where their code is, as py-spy, Austin and pconv's own labels do. */
#pragma once

#include "ingest/reader.h"

/*
 * Cuts the place off "NAME (FILE)", "NAME (FILE:LINE)" or "NAME (LIBRARY)", and notes it in `place`
 * and `line`, which then point into the text. Returns whether there was one.
 */
bool label_take_place(char *text, struct place_spec *place, struct line_spec *line);

/* The same for Austin's "FILE:NAME:LINE". It also sets the line's function. */
bool label_take_austin_place(char *text, struct place_spec *place, struct line_spec *line);
