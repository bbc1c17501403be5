/* Ending early without leaving temporary files. */
#pragma once

/*
 * From here on, exit and the signals that end a process first remove the unfinished outputs. A
 * signal then ends it as it would have, and one that is ignored stays so. A write past the limit on
 * the size of files fails like one to a full disk. A crash for want of memory is told as such, with
 * this exit status.
 */
void endings_guard(int failure_status);

/* One more file for the guard to remove, or NULL. The path is borrowed. */
void endings_remove_too(const char *path);

/* Does not return while another thread ends the process for a signal. Call it before a message
 * about an error, which that ending may have caused. */
void endings_yield(void);
