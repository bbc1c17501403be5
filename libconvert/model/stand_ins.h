/*
 * A kernel lies at a random address, which is a secret of its machine until the next boot. Profiles
 * get shared, so each kernel address is replaced by a stand-in that is the same in every boot:
 *
 *   - The kernel's own code is put where x86-64 links it, counting from the recorded anchor symbol.
 *   - A module keeps its offsets, from a start of its own.
 *   - Where the input has bare addresses and no anchor, the kernel's random offset (its slide) is
 *     not known, but it is a multiple of 2 MiB. The kernel's code is then moved as a whole, by such
 * a multiple, to FLOATING_KERNEL. symbols/kernel/floating.h can work out the slide later.
 *   - Any other address, such as a BPF program's or a pointer in a label, keeps only its place in
 *     its page, and the pages are numbered in their order.
 *
 * The last three lie in a range that no processor uses, so a reader can tell them from real ones.
 */
#pragma once

#include "base/common.h"

#define LINKED_KERNEL UINT64_C(0xffffffff81000000)
#define FLOATING_KERNEL UINT64_C(0xfe00000000000000)
#define NUMBERED_PAGES UINT64_C(0xfe10000000000000)
#define MOVED_MODULES UINT64_C(0xfe20000000000000)

#define SLIDE_STEP (UINT64_C(2) << 20)
#define FLOATING_SIZE (UINT64_C(1) << 30)

static inline bool address_is_stand_in(uint64_t address)
{
    return address >> 56 == FLOATING_KERNEL >> 56;
}

static inline bool address_is_floating(uint64_t address)
{
    return address - FLOATING_KERNEL < FLOATING_SIZE;
}

/* For a number of unknown meaning. The top 16 MiB are error codes, masks and the vsyscall page. */
static inline bool looks_like_kernel_address(uint64_t number)
{
    return number >= UINT64_C(0xff00000000000000) && number < UINT64_C(0xffffffffff000000);
}
