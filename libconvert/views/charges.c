#include "views/charges.h"

#include "base/parallel.h"

#define SAMPLES_PER_THREAD 50000

/* One row of one run. */
struct account {
    struct tally_cell self, total;
    size_t last_sample; /* plus one */
};

/* A frame's rows are mostly one, so the innermost is at hand without a look at the captions. */
struct frame_rows {
    uint32_t innermost;
    uint32_t next_caption, end;
};

struct charging {
    const struct charged_rows *rows;
    struct frame_rows *of_frame;
    size_t shares;
    struct account *accounts; /* by share of the samples, run and row */
};

bool charged_sample(const pconv_profile *view, size_t number, struct run_sample *sample)
{
    if (view->comparison) {
        *sample = view->comparison->samples.items[number];
        return true;
    }
    profile_prefetch_after(view->profile, number);
    const struct sample *own = &view->profile->samples.items[number];
    if (own->event != view->main_event)
        return false;
    *sample =
        (struct run_sample){own->stack, own->thread, 0,
                            event_samples(view->profile, view_event(view), own->count, own->weight),
                            view_value(view, own)};
    return true;
}

/* Whether a row repeats is hard to predict, so this multiplies instead of branching. */
static inline void charge_total(struct account *account, struct run_sample sample, size_t number)
{
    bool is_new = account->last_sample != number + 1;
    add_to_cell(&account->total, is_new * sample.value, is_new * sample.samples);
    account->last_sample = number + 1;
}

static void charge_leaf(struct account *account, struct run_sample sample, size_t number)
{
    add_to_cell(&account->self, sample.value, sample.samples);
    charge_total(account, sample, number);
}

static void charge(const struct charging *charging, struct account *accounts,
                   struct run_sample sample, size_t number)
{
    const struct charged_rows *rows = charging->rows;
    const struct frame_rows *of_frame = charging->of_frame;
    const uint32_t *row_of = rows->row_of;
    struct stack stack = rows->view->profile->stacks.items[sample.stack];
    charge_leaf(&accounts[rows->count], sample, number);
    if (rows->by == BY_THREAD || stack.depth)
        charge_leaf(&accounts[rows->by == BY_THREAD ? row_of[sample.thread]
                                                    : of_frame[*stack.frames].innermost],
                    sample, number);
    /* A caller's address is not that of an instruction, so only the leaf has such a row. */
    if (rows->by == BY_THREAD || rows->by == BY_ADDRESS)
        return;
    for (uint32_t depth = 0; depth < stack.depth; depth++) {
        struct frame_rows frame = of_frame[stack.frames[depth]];
        charge_total(&accounts[frame.innermost], sample, number);
        for (; frame.next_caption < frame.end; frame.next_caption++)
            charge_total(&accounts[row_of[frame.next_caption]], sample, number);
    }
}

static struct account *accounts_of(const struct charging *charging, size_t share, size_t run)
{
    return &charging->accounts[(share * charging->rows->runs + run) * (charging->rows->count + 1)];
}

static pconv_error *charge_share(void *context, unsigned lane, size_t share)
{
    (void)lane;
    const struct charging *charging = context;
    const pconv_profile *view = charging->rows->view;
    size_t count = charged_sample_count(view), end = count * (share + 1) / charging->shares;
    struct run_sample sample;
    for (size_t number = count * share / charging->shares; number < end; number++)
        if (charged_sample(view, number, &sample))
            charge(charging, accounts_of(charging, share, sample.run), sample, number);
    return NULL;
}

static void list_rows_of_frames(const struct charged_rows *rows, struct frame_rows *of_frame)
{
    const struct profile *profile = rows->view->profile;
    for (size_t frame = 0; rows->by != BY_THREAD && frame < profile->frames.count; frame++) {
        uint32_t location = profile->frames.items[frame].location;
        const uint32_t *starts = &rows->captions->starts[location];
        of_frame[frame] = (struct frame_rows){
            rows->row_of[rows->by == BY_ADDRESS ? location : starts[0]], starts[0] + 1, starts[1]};
    }
}

static void collect(struct charged_rows *rows, const struct account *accounts, size_t run)
{
    for (size_t row = 0; row <= rows->count; row++) {
        struct tally_cell *self = &rows->cells[2 * (row * rows->runs + run)], *total = self + 1;
        add_to_cell(self, accounts[row].self.value, accounts[row].self.samples);
        add_to_cell(total, accounts[row].total.value, accounts[row].total.samples);
        rows->is_used[row] |= accounts[row].last_sample != 0;
    }
}

pconv_error *charge_rows(struct charged_rows *rows)
{
    const pconv_profile *view = rows->view;
    size_t per_share = (rows->count + 1) * rows->runs;
    /* Each share has accounts of its own, which must not outweigh its samples. */
    size_t shares =
        MIN(view->threads, charged_sample_count(view) / MAX(per_share, SAMPLES_PER_THREAD));
    shares = MAX(shares, 1);
    AUTO_FREE struct frame_rows *of_frame =
        calloc(view->profile->frames.count + 1, sizeof *of_frame);
    AUTO_FREE struct account *accounts = calloc(per_share, shares * sizeof *accounts);
    TRY_ALLOC(of_frame && accounts);
    TRY_ALLOC(rows->cells = calloc(per_share, 2 * sizeof *rows->cells));
    TRY_ALLOC(rows->is_used = calloc(rows->count + 1, sizeof *rows->is_used));
    list_rows_of_frames(rows, of_frame);
    struct charging charging = {rows, of_frame, shares, accounts};
    TRY(parallel_run(&(struct parallel_job){shares, view->threads, &charging, charge_share}));
    for (size_t share = 0; share < shares; share++)
        for (size_t run = 0; run < rows->runs; run++)
            collect(rows, accounts_of(&charging, share, run), run);
    return NULL;
}
