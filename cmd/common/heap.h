#pragma once

/*
 * Puts the first part of malloc's heap on huge pages. Page faults are otherwise a fifth of a short
 * conversion. Call it first; it is the process's choice, so the library does not make it.
 */
void heap_prefer_huge_pages(void);
