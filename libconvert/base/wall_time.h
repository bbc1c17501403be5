#pragma once

#include "base/common.h"

/* Nanoseconds since 1970, from seconds or from ISO 8601. A time without a zone is in UTC. */
bool wall_time_parse(const char *text, int64_t *time);
