/* The rule for any address of one recording. Files are opened when first asked about. Any thread
 * may ask. */
#pragma once

#include "symbols/jit/index.h"
#include "unwind/architecture.h"

struct unwinder;

/* Everything is borrowed. Destroy *unwinder whether or not this succeeds. */
MUST_CHECK pconv_error *unwinder_create(const struct architecture *architecture,
                                        const struct history *history, const struct jit_index *jit,
                                        const struct locator *locator, struct unwinder **unwinder);
/* Accepts NULL. */
void unwinder_destroy(struct unwinder *unwinder);

/* Both fall back on the frame pointer, so there always is a rule. It lives as long as the unwinder.
 */
MUST_CHECK pconv_error *unwinder_rule_in_region(struct unwinder *unwinder, uint32_t region,
                                                uint64_t address, const struct rule **rule);
MUST_CHECK pconv_error *unwinder_rule_in_jit(struct unwinder *unwinder, struct jit_hit hit,
                                             uint64_t address, const struct rule **rule);

/* Whether the file whose rules were used has since been found not to be the one that ran. */
MUST_CHECK pconv_error *unwinder_used_wrong_file(struct unwinder *unwinder, uint32_t file,
                                                 bool *is_wrong);
