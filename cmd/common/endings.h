/* Ending early without leaving temporary files. */
#pragma once

/*
 * From here on, exit and fatal signals first remove the unfinished outputs. A signal then ends the
 * process as usual, and an ignored one stays ignored. Exceeding the limit on file size becomes a
 * write error. A crash that was caused by a lack of memory prints "out of memory" and exits with
 * this status.
 */
void endings_guard(int failure_status);

/* One more file for the guard to remove, or NULL. The path is borrowed. */
void endings_remove_too(const char *path);

/*
 * Blocks if another thread is handling a fatal signal. Call it before printing an error, which may
 * only be a result of that cleanup.
 */
void endings_yield(void);
