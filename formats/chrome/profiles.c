#include "formats/chrome/profiles.h"

#include "base/sort.h"

#define ANY_THREAD INT64_MIN

/* The profile that chunks with these ids belong to. */
struct owner {
    int64_t pid, id, tid;
    size_t profile;
};

typedef TABLE(struct owner, tid) owner_table;

static void owners_deinit(owner_table *owners)
{
    table_deinit(owners);
}

void trace_profiles_deinit(struct trace_profiles *profiles)
{
    VEC_EACH (piece, &profiles->pieces)
        v8_tree_deinit(&piece->tree);
    VEC_EACH (profile, &profiles->joined)
        v8_tree_deinit(&profile->tree);
    free(profiles->pieces.items);
    free(profiles->joined.items);
}

static pconv_error *set_owner(owner_table *owners, struct owner owner)
{
    uint32_t at;
    TRY(table_intern(owners, &owner, &at));
    owners->items[at] = owner;
    return NULL;
}

/* Chunks mostly come from the profiler's own thread, and then only their id tells whose they are.
 */
static const struct owner *find_owner(const owner_table *owners, const struct profile_piece *piece)
{
    struct owner own = {piece->pid, piece->id, piece->tid}, any = {own.pid, own.id, ANY_THREAD};
    uint32_t at = table_find(owners, &own);
    at = at == NO_ID ? table_find(owners, &any) : at;
    return at == NO_ID ? NULL : &owners->items[at];
}

static pconv_error *join_piece(struct trace_profiles *profiles, owner_table *owners,
                               const struct profile_piece *piece)
{
    const struct owner *owner = piece->kind == PIECE_WHOLE ? NULL : find_owner(owners, piece);
    bool is_start = piece->kind == PIECE_START;
    size_t at = profiles->joined.count;
    if (owner && !(is_start && profiles->joined.items[owner->profile].was_started))
        at = owner->profile;
    else
        TRY(vec_push(&profiles->joined, (struct thread_profile){0, piece->pid, piece->tid}));
    struct thread_profile *profile = &profiles->joined.items[at];
    if (is_start || (!owner && piece->kind == PIECE_CHUNK))
        TRY(set_owner(owners, (struct owner){piece->pid, piece->id, ANY_THREAD, at}));
    if (is_start) {
        TRY(set_owner(owners, (struct owner){piece->pid, piece->id, piece->tid, at}));
        profile->tid = piece->tid;
        profile->was_started = true;
    }
    return v8_tree_append(&profile->tree, &piece->tree);
}

pconv_error *trace_profiles_join(struct trace_profiles *profiles)
{
    SCOPED(owners_deinit) owner_table owners = {0};
    TRY(vec_sort_by_key(&profiles->pieces));
    VEC_EACH (piece, &profiles->pieces) {
        TRY(join_piece(profiles, &owners, piece));
        v8_tree_deinit(&piece->tree);
        piece->tree = (struct v8_tree){0};
    }
    VEC_EACH (profile, &profiles->joined)
        profile->start = (uint64_t)MAX(profile->tree.start, 0);
    return vec_sort_by_key(&profiles->joined);
}
