#include "symbolize/chains/exports.h"

#include "base/sort.h"

#define PREFIX_BITS 16

struct export
{
    uint64_t hash;
    struct code_place place;
};

static size_t hash_prefix(const char *name)
{
    uint64_t prefix = 0;
    for (size_t i = 0; i < sizeof prefix && name[i] && name[i] != '@'; i++)
        prefix = prefix << 8 | (uint8_t)name[i];
    return (size_t)(prefix * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PREFIX_BITS));
}

/*
 * Lists only the functions that some stub may name. A quick test of their first bytes skips most.
 */
static pconv_error *fill(struct exports *exports)
{
    const struct recorded_code *code = exports->code;
    size_t files = code->capture->code.history.files.files.count;
    AUTO_FREE bool *is_wanted = calloc((size_t)1 << PREFIX_BITS, sizeof *is_wanted);
    TRY_ALLOC(is_wanted);
    for (size_t file = 0; file < files; file++)
        if (code->files[file].rules)
            VEC_EACH (stub, &source_stubs(code->files[file].source)->symbols)
                is_wanted[hash_prefix(stub->name)] = true;
    for (size_t file = 0; file < files; file++) {
        if (!code->files[file].rules)
            continue;
        const struct symbol_table *table = source_symbols(code->files[file].source);
        VEC_EACH (symbol, &table->symbols) {
            if (table->symbols.items + table->symbols.count - symbol > LOOK_AHEAD)
                __builtin_prefetch(symbol[LOOK_AHEAD].name);
            if (symbol->rank <= ALIAS_WEAK && is_wanted[hash_prefix(symbol->name)])
                TRY(vec_push(&exports->list,
                             (struct export){export_hash(symbol->name), {symbol->start, file}}));
        }
    }
    exports->is_filled = true;
    return vec_sort_by_key(&exports->list);
}

pconv_error *exports_find(struct exports *exports, const struct symbol *stub,
                          const struct raw_frame *in_process, struct code_place *place,
                          bool *is_found)
{
    pthread_mutex_lock(&exports->lock);
    pconv_error *error = exports->is_filled ? NULL : fill(exports);
    pthread_mutex_unlock(&exports->lock);
    TRY(error);
    uint64_t hash = export_hash(stub->name);
    size_t found = 0;
    for (size_t i = vec_count_up_to(&exports->list, hash);
         i-- > 0 && exports->list.items[i].hash == hash;) {
        struct raw_frame ignored;
        if (recorded_code_frame_at(exports->code, exports->list.items[i].place, in_process,
                                   &ignored)) {
            *place = exports->list.items[i].place;
            found++;
        }
    }
    *is_found = found == 1;
    return NULL;
}
