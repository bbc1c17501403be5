/* Demanglers with bounded time and output, so that no name can hang them. */
#pragma once

#include "base/text.h"

/* These add nothing unless they succeed. */
bool demangle_rust(const char *name, struct text *text);
bool demangle_cxx(const char *name, struct text *text);
bool demangle_d(const char *name, struct text *text);
bool demangle_ocaml(const char *name, struct text *text);

/* The most bytes that a name may demangle to. */
size_t demangle_room_for(const char *name);
