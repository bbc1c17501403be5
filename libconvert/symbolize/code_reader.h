/* Gives emitters the machine code of routines, and the names and lines of any address in them. */
#pragma once

#include "model/machine_code.h"

extern const struct code_reader symbolizer_code_reader;
