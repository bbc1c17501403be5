/* Describes a perf_event_attr in one line of text. */
#include "base/text.h"

#include <inttypes.h>
#include <libconvert/events.h>
#include <linux/perf_event.h>

/* Appends the names of the bits that are set. `names` lists them from bit 0, with spaces
 * between. */
static void add_bits(struct text *text, const char *before, uint64_t bits, const char *names,
                     char between)
{
    for (unsigned bit = 0, shown = 0; bit < 64; bit++) {
        int length = (int)strcspn(names, " ");
        if (bits >> bit & 1) {
            text_format(text, "%s%.*s", shown++ ? (char[]){between, '\0'} : before, length, names);
            if (!length)
                text_format(text, "bit%u", bit);
        }
        names += length + (names[length] == ' ');
    }
}

#define ADD_FLAG(member) (attr.member ? text_add(&text, " " #member) : (void)0)
#define ADD_NUMBER(member, form) \
    (attr.member ? text_format(&text, " " #member "=" form, (uint64_t)attr.member) : (void)0)

pconv_error *pconv_event_describe(const struct perf_event_attr *given, char **description)
{
    static const char *const types[] = {"hardware", "software", "tracepoint",
                                        "cache",    "raw",      "breakpoint"};
    struct perf_event_attr attr = {0};
    memcpy(&attr, given, MIN(MAX(given->size, PERF_ATTR_SIZE_VER0), sizeof attr));
    AUTO_FREE struct text text = {0};
    text_format(&text, "type=%" PRIu32 " (%s) config=0x%" PRIx64, attr.type,
                attr.type < COUNT_OF(types) ? types[attr.type] : "PMU", (uint64_t)attr.config);
    ADD_NUMBER(config1, "0x%" PRIx64), ADD_NUMBER(config2, "0x%" PRIx64);
    attr.freq ? ADD_NUMBER(sample_freq, "%" PRIu64) : ADD_NUMBER(sample_period, "%" PRIu64);
    add_bits(&text, " sample_type=", attr.sample_type,
             "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
             "STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP",
             '|');
    add_bits(&text, " read_format=", attr.read_format,
             "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST", '|');
    ADD_FLAG(disabled), ADD_FLAG(inherit), ADD_FLAG(pinned), ADD_FLAG(exclusive);
    ADD_FLAG(exclude_user), ADD_FLAG(exclude_kernel), ADD_FLAG(exclude_hv), ADD_FLAG(exclude_idle);
    ADD_FLAG(exclude_host), ADD_FLAG(exclude_guest);
    ADD_FLAG(exclude_callchain_kernel), ADD_FLAG(exclude_callchain_user);
    ADD_FLAG(enable_on_exec), ADD_FLAG(mmap), ADD_FLAG(mmap2), ADD_FLAG(mmap_data), ADD_FLAG(comm);
    ADD_FLAG(comm_exec), ADD_FLAG(task), ADD_FLAG(context_switch), ADD_FLAG(sample_id_all);
    ADD_FLAG(ksymbol), ADD_FLAG(bpf_event), ADD_FLAG(build_id), ADD_FLAG(write_backward);
    ADD_FLAG(watermark), ADD_FLAG(use_clockid);
    ADD_NUMBER(clockid, "%" PRIu64), ADD_NUMBER(precise_ip, "%" PRIu64);
    ADD_NUMBER(wakeup_events, "%" PRIu64), ADD_NUMBER(bp_type, "%" PRIu64);
    ADD_NUMBER(branch_sample_type, "0x%" PRIx64), ADD_NUMBER(sample_regs_user, "0x%" PRIx64);
    ADD_NUMBER(sample_stack_user, "%" PRIu64), ADD_NUMBER(sample_max_stack, "%" PRIu64);
    TRY_ALLOC(!text.failed && (*description = strdup(text_string(&text))));
    return NULL;
}
