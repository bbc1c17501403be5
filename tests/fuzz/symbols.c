/* Files of symbols: whatever they list is also looked up. */
#include "targets.h"

#include "base/pages.h"
#include "io/file.h"
#include "symbols/bundle/bundle.h"
#include "symbols/go/table.h"
#include "symbols/index/file_index.h"

#include <libconvert/libconvert.h>

#define GO_TEXT 0x401000 /* where tests/support/gotable.py puts the code */

struct listed {
    uint64_t addresses[96];
    size_t count;
};

static bool note(void *context, const pconv_symbol *symbol)
{
    struct listed *listed = context;
    EXPECT(symbol->name && strlen(symbol->name) < SIZE_MAX);
    listed->addresses[listed->count++] = symbol->address;
    listed->addresses[listed->count++] = symbol->address + symbol->size / 2;
    listed->addresses[listed->count++] = symbol->address + symbol->size;
    return listed->count < COUNT_OF(listed->addresses);
}

/* Reading each string is what shows a stale one to the sanitizer. */
static size_t measure(const char *text)
{
    return text ? strlen(text) : 0;
}

static bool exercise(pconv_symbols *symbols)
{
    struct listed listed = {.count = 0};
    size_t letters = 0;
    if (succeeds(pconv_symbols_list(symbols, note, &listed)) &&
        succeeds(pconv_symbols_look_up(symbols, listed.addresses, listed.count))) {
        for (size_t i = 0; i < listed.count; i++) {
            const pconv_answer *answer = pconv_symbols_answer(symbols, i);
            EXPECT(answer->address == listed.addresses[i] && (answer->frame || answer->reason));
            for (const pconv_frame *frame = answer->frame; frame; frame = frame->caller)
                letters +=
                    measure(frame->function) + measure(frame->system_name) + measure(frame->file);
        }
    }
    const char *warning;
    for (size_t i = 0; (warning = pconv_symbols_warning(symbols, i)); i++)
        expect_harmless(warning, strlen(warning));
    pconv_symbols_free(symbols);
    return letters;
}

static pconv_options *confined_options(void)
{
    pconv_options *options;
    EXPECT(!pconv_options_new(&options) && !pconv_options_set(options, "jobs", "1") &&
           !pconv_options_set(options, "symfs", "testdata") &&
           !pconv_options_set(options, "debug-dir", "testdata/dumps"));
    return options;
}

bool fuzz_symbol_list(const char *option, const struct specimen *specimen)
{
    pconv_options *options = confined_options();
    EXPECT(!pconv_options_set(options, option, specimen->path));
    pconv_symbols *symbols;
    bool is_open = succeeds(pconv_symbols_open(options, NULL, &symbols));
    if (is_open && specimen->size % 3 == 0)
        pconv_symbols_set_time(symbols, specimen->size);
    bool names_something = is_open && exercise(symbols);
    pconv_options_free(options);
    return names_something || (is_open && same_text(option, "maps"));
}

bool fuzz_elf(const char *name, const struct specimen *specimen)
{
    (void)name;
    pconv_options *options = confined_options();
    pconv_symbols *symbols;
    bool names_something =
        succeeds(pconv_symbols_open_elf(options, NULL, specimen->path, &symbols)) &&
        exercise(symbols);
    pconv_options_free(options);
    return names_something;
}

bool fuzz_go_table(const char *name, const struct specimen *specimen)
{
    (void)name;
    SCOPED(elf_file_close) struct elf_file *file = NULL;
    struct go_table *table = NULL;
    size_t letters = 0;
    if (succeeds(elf_file_open(specimen->path, &file)) && file &&
        succeeds(go_table_create(file, &table)) && table) {
        for (uint64_t address = GO_TEXT - 4; address < GO_TEXT + 0x100; address += 4) {
            struct source_frame chain[GO_DEEPEST_CHAIN];
            struct go_frame frame;
            for (size_t depth = go_table_find_chain(table, address, chain); depth--;)
                letters += measure(chain[depth].name) + measure(chain[depth].file);
            EXPECT(!go_table_describe_frame(table, address, &frame) || frame.size >= 0);
        }
    }
    go_table_destroy(table);
    return letters;
}

bool fuzz_bundle(const char *name, const struct specimen *specimen)
{
    struct bundle *bundle;
    EXPECT(!bundle_create(&bundle));
    bool is_read = succeeds(bundle_read(bundle, specimen->fd, name));
    for (size_t i = 0; is_read && i < bundle->members.count; i++) {
        const struct bundle_member *member = &bundle->members.items[i];
        AUTO_CLOSE int fd = -1;
        struct stat status;
        EXPECT(!bundle_extract(bundle, member, &fd) && fstat(fd, &status) == 0 &&
               (uint64_t)status.st_size == member->size);
    }
    bundle_destroy(bundle);
    return is_read;
}

static pconv_error *measure_chain(void *letters, uint64_t address, struct source_frame *chain,
                                  size_t depth)
{
    (void)address;
    EXPECT(depth);
    for (size_t i = 0; i < depth; i++)
        *(size_t *)letters +=
            measure(chain[i].name) + measure(chain[i].file) + measure(chain[i].home);
    return NULL;
}

/* The body of an index, as if its checksum had been right. */
bool fuzz_index(const char *name, const struct specimen *specimen)
{
    (void)name;
    struct file_index index = {.body = {pages_allocate(specimen->size), specimen->size}};
    EXPECT(index.body.bytes);
    if (specimen->size)
        memcpy(index.body.bytes, specimen->bytes, specimen->size);
    file_index_unpack(&index);
    size_t letters = 0;
    for (size_t i = 0; index.body.bytes && i < MIN(index.chains.blocks.count, 256); i++) {
        uint64_t address = index.chains.blocks.items[i].start + i;
        const struct symbol *symbol =
            symbol_table_find(i % 2 ? &index.symbols : &index.stubs, address);
        letters += symbol ? strlen(symbol->name) : 0;
        EXPECT(!chain_table_find(&index.chains, &address, 1, measure_chain, &letters));
    }
    index_body_deinit(&index.body);
    return letters;
}
