/* What frames.c calls in frames_library.c and frames_by_hand.S. */
#pragma once

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

void library_entry(long length);
void library_leaf(long length);

/* Calls the function, and leaves the frame pointer as it is. */
void keeps_no_frame(void (*function)(void));

/* Loops and then calls the function, with the data's address in the frame pointer. */
void borrows_frame_pointer(void (*function)(void), const void *data, long length);
