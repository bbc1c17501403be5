/* Libraries that take long to load and are seldom needed, so they are loaded on first use. */
#pragma once

#include "base/error.h"

/* Given a list X(name) X(name) ..., these make the struct's members and the array of names. */
#define DYNAMIC_MEMBER(name) __typeof__(name) *name;
#define DYNAMIC_NAME(name) #name,

/* Fills `functions`, a struct of one pointer for each name. The library then stays loaded. */
MUST_CHECK pconv_error *dynamic_load(const char *library, const char *const *names, size_t count,
                                     void *functions);
