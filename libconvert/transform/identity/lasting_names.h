/* Runtimes put addresses and counters into the names of the classes that they generate. */
#pragma once

#include "base/string_pool.h"

/* Replaces the name by one without the addresses and random words that differ in every run. */
MUST_CHECK pconv_error *name_drop_addresses(struct string_pool *strings, uint32_t *name);

/* The same for serial numbers. They tell classes apart, but follow the order of loading. */
MUST_CHECK pconv_error *name_drop_serial_numbers(struct string_pool *strings, uint32_t *name);
