#pragma once

/*
 * Puts the first part of malloc's heap on huge pages, as page faults are otherwise a fifth of a
 * short conversion; or, under ulimit -v, keeps it small. Call it first. It is the process's choice,
 * so the library does not make it.
 */
void heap_configure(void);
