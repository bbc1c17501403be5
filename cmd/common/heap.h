#pragma once

/*
 * Puts the start of malloc's heap on huge pages, because page faults are otherwise a fifth of a
 * short conversion. Under ulimit -v it keeps the heap small instead. Call it first in main. This
 * affects the whole process, which is why the library does not do it.
 */
void heap_configure(void);
