/* A second unit for chains.c, which link-time optimization inlines into the first. */
#include "chains.h"

#ifdef DISCARD_IN_OTHER_UNIT
DISCARDED(discarded)
#endif

unsigned other_unit(unsigned value)
{
    return innermost(value) + 1;
}
