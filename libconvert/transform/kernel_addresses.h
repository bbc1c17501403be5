/* Replaces the addresses of the kernel by the stand-ins that model/stand_ins.h describes. */
#pragma once

#include "model/profile.h"

/* Nothing may be added to the profile's locations, mappings or labels afterwards. */
MUST_CHECK pconv_error *profile_hide_kernel_addresses(struct profile *profile);
