#pragma once

#include "convert/settings.h"

MUST_CHECK pconv_error *plugin_load(pconv_options *options, const char *path);
