/*
 * Decides which of a profile's functions are really the same, and what each is called.
 *
 * Readers add a function for every combination of name and file that they meet. So one function can
 * have several entries (a macro's lines lie in another file, two builds lie in two folders), and
 * one entry can stand for several functions (two modules have the name, and neither has debug
 * information). This step runs once, after all inputs are read. Afterwards two frames belong to the
 * same function exactly if their labels are equal, so outputs need no rules of their own.
 */
#pragma once

#include "model/profile.h"

/* Sets every function's name, home and labels. Lines and functions are numbered anew. */
MUST_CHECK pconv_error *profile_identify_functions(struct profile *profile, bool as_written,
                                                   bool has_dropped_samples);
