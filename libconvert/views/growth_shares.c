/*
 * Once the trunk of a tree is grown, its buds are dealt into shares, which threads grow.
 *
 * No share knows how many calls the others have. So all grow down to the same width, which is
 * lowered in rounds until they have enough together.
 */
#include "views/growth.h"

#include "base/parallel.h"

/*
 * A share's cost is hard to foresee, so there are more than a small machine has threads. Still more
 * would need a longer trunk, which is grown one call at a time.
 */
#define SHARES 8
#define FEWEST_WALKERS 4096

struct share {
    struct call_tree tree; /* only nodes, which start with a copy of the trunk's */
    struct growth growth;
    size_t walkers;
} __attribute__((aligned(64)));

struct sharing {
    struct share shares[SHARES];
    struct growth *whole;
    size_t trunk; /* its number of nodes */
    uint64_t least_width;
};

static void sharing_deinit(struct sharing *sharing)
{
    for (unsigned i = 0; i < SHARES; i++) {
        free(sharing->shares[i].tree.nodes.items);
        growth_deinit(&sharing->shares[i].growth);
    }
}

static pconv_error *start_share(const struct growth *whole, struct share *share)
{
    share->growth = (struct growth){&share->tree, whole->limits, {whole->splitter.branching}};
    TRY(vec_append(&share->tree.nodes, whole->tree->nodes.items, whole->tree->nodes.count));
    VEC_EACH (node, &share->tree.nodes)
        node->total = (struct weights){0};
    return NULL;
}

static pconv_error *deal_buds(struct sharing *sharing)
{
    while (sharing->whole->buds.count) {
        struct bud bud = bud_heap_take(&sharing->whole->buds);
        struct share *lightest = sharing->shares;
        for (unsigned i = 1; i < SHARES; i++)
            if (sharing->shares[i].walkers < lightest->walkers)
                lightest = &sharing->shares[i];
        lightest->walkers += bud.branch.end - bud.branch.first;
        TRY(bud_heap_add(&lightest->growth.buds, bud));
    }
    return NULL;
}

static pconv_error *grow_share(void *context, unsigned lane, size_t task)
{
    (void)lane;
    struct sharing *sharing = context;
    return growth_go_on(&sharing->shares[task].growth, sharing->least_width);
}

static pconv_error *end_share(void *context, unsigned lane, size_t task)
{
    (void)lane;
    struct sharing *sharing = context;
    growth_end(&sharing->shares[task].growth);
    return NULL;
}

/* Returns false if no round is needed. Half the width gives at most about twice the calls. */
static bool lower_least_width(struct sharing *sharing)
{
    const double margin = 0.875;
    size_t nodes = sharing->trunk, most = sharing->whole->limits.most;
    bool has_buds = false;
    for (unsigned i = 0; i < SHARES; i++) {
        nodes += sharing->shares[i].tree.nodes.count - sharing->trunk;
        has_buds |= sharing->shares[i].growth.buds.count > 0;
    }
    if (!has_buds || !sharing->least_width || nodes > most)
        return false;
    sharing->least_width =
        (uint64_t)((double)sharing->least_width * margin * (double)nodes / (double)most);
    return true;
}

static pconv_error *take_back(const struct sharing *sharing, const struct share *share)
{
    struct call_tree *tree = sharing->whole->tree;
    size_t trunk = sharing->trunk;
    uint32_t shift = (uint32_t)(tree->nodes.count - trunk);
    tree->is_pruned |= share->tree.is_pruned;
    for (size_t id = 0; id < trunk; id++)
        weights_add(&tree->nodes.items[id].total, share->tree.nodes.items[id].total);
    for (size_t id = trunk; id < share->tree.nodes.count; id++) {
        struct call_node node = share->tree.nodes.items[id];
        node.parent += node.parent < trunk ? 0 : shift;
        TRY(vec_push(&tree->nodes, node));
    }
    return NULL;
}

/* A bud that has more than one share's part of the walkers, or NULL. */
static const struct bud *find_crowded_bud(const struct growth *growth)
{
    VEC_EACH (bud, &growth->buds)
        if (bud->branch.end - bud->branch.first > growth->splitter.branching->root.end / SHARES)
            return bud;
    return NULL;
}

/* The limits do not apply to calls as wide as the widest, so the trunk has all of those. */
static pconv_error *grow_trunk(struct growth *growth, uint64_t *least_width)
{
    *least_width = growth->tree->nodes.items[1].width;
    for (;;) {
        TRY(growth_go_on(growth, *least_width));
        const struct bud *crowded = find_crowded_bud(growth);
        if (!crowded || crowded->branch.width >= *least_width)
            return NULL;
        *least_width = MIN(crowded->branch.width, *least_width / 16 * 15);
    }
}

pconv_error *growth_go_on_in_shares(struct growth *growth, unsigned threads)
{
    const struct call_tree *tree = growth->tree;
    if (threads == 1 || growth->splitter.branching->root.end < FEWEST_WALKERS ||
        tree->nodes.count < 2)
        return growth_go_on(growth, 0);
    uint64_t least;
    TRY(grow_trunk(growth, &least));
    SCOPED(sharing_deinit)
    struct sharing sharing = {.whole = growth, .trunk = tree->nodes.count, .least_width = least};
    for (unsigned i = 0; i < SHARES; i++)
        TRY(start_share(growth, &sharing.shares[i]));
    TRY(deal_buds(&sharing));
    while (lower_least_width(&sharing))
        TRY(parallel_run(&(struct parallel_job){SHARES, threads, &sharing, grow_share}));
    TRY(parallel_run(&(struct parallel_job){SHARES, threads, &sharing, end_share}));
    for (unsigned i = 0; i < SHARES; i++)
        TRY(take_back(&sharing, &sharing.shares[i]));
    return NULL;
}
