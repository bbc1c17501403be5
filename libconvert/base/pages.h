/* Large zeroed blocks on huge pages, which spare big tables most page faults and TLB misses. */
#pragma once

#include <stddef.h>

/* Returns NULL when out of memory. Small sizes come from the heap. */
void *pages_allocate(size_t size);

/* Takes the size that was allocated. Accepts NULL. */
void pages_free(void *block, size_t size);
