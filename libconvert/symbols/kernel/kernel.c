/*
 * The kernel is loaded at a random address on each boot. So offsets in it count from an anchor, a
 * symbol such as _text whose address the recording states, and any list of symbols from the same
 * build can be lined up by that anchor. Most of this file decides whether a list is of that build.
 */
#include "symbols/kernel/kernel.h"

#include "io/file.h"
#include "io/lines.h"
#include "model/kernel_names.h"
#include "model/stand_ins.h"
#include "symbols/back_end.h"
#include "symbols/elf/binary.h"
#include "symbols/elf/identity.h"
#include "symbols/elf/locate.h"
#include "symbols/elf/symtab.h"
#include "symbols/kernel/fit.h"
#include "symbols/kernel/floating.h"
#include "symbols/kernel/kallsyms_index.h"

#include <fcntl.h>
#include <inttypes.h>

#define ADVICE "supply its symbols with --kallsyms or --vmlinux"
#define PAGE_MASK UINT64_C(0xfff)

/* A kernel's symbols serve any boot of it, as long as the recording says where it lay. */
static struct want want_of_kernel(const struct locator *locator, const char *role)
{
    const struct mapped_file *kernel = locator->kernel;
    if (kernel && kernel->build_id.size && kernel->address)
        return want_for(role, "%s", build_id_text(&kernel->build_id).hex);
    return want_for(role, "%" PRIu64 ":%s", locator->origin->first_time, locator->origin->release);
}

static int open_list(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

static pconv_error *hold_list(struct symbol_source *source, const struct locator *locator,
                              struct kallsyms_file file, const struct kallsyms **kallsyms)
{
    struct stat status;
    if (file.fd < 0 || fstat(file.fd, &status) != 0)
        return error_from_errno("%s: cannot open", file.path);
    /* The times of such files say nothing of their content. */
    if (same_text(file.path, HOST_KALLSYMS) || !S_ISREG(status.st_mode))
        status.st_mtim = status.st_ctim = (struct timespec){0};
    struct cache_key key =
        cache_key_of_file(file.indexes ? &indexed_kallsyms_kind : &kallsyms_kind, &status, NULL);
    if (same_text(file.path, HOST_KALLSYMS))
        key.variant = locator->host.kallsyms_version;
    void *object;
    TRY(source_hold(source, locator->store->cache, &key, &file, &object));
    *kallsyms = object;
    return NULL;
}

/* A list that the user names is always read, since psym may be asked to list all of it. */
static pconv_error *hold_kallsyms(struct symbol_source *source, const struct locator *locator,
                                  const char *path, int fd, const struct kallsyms **kallsyms)
{
    const struct index_folder *indexes = &locator->store->indexes;
    bool may_use_index =
        indexes->path && same_text(path, HOST_KALLSYMS) && !locator->options->kallsyms;
    return hold_list(source, locator,
                     (struct kallsyms_file){path, fd, may_use_index ? indexes : NULL}, kallsyms);
}

pconv_error *kernel_hold_host_list(struct symbol_source *holder, const struct locator *locator,
                                   const struct kallsyms **kallsyms)
{
    AUTO_CLOSE int fd = open_list(HOST_KALLSYMS);
    return hold_list(holder, locator, (struct kallsyms_file){HOST_KALLSYMS, fd}, kallsyms);
}

void kernel_preload_host(struct symbol_store *store, const struct symbol_options *options)
{
    SCOPED(source_close) struct symbol_source source = {0};
    struct locator locator = {options, store, .host.kallsyms_version = kallsyms_host_version()};
    const struct kallsyms *kallsyms;
    AUTO_CLOSE int fd = open_list(HOST_KALLSYMS);
    pconv_error_free(hold_kallsyms(&source, &locator, HOST_KALLSYMS, fd, &kallsyms));
}

static bool has_build_ids(const struct locator *locator)
{
    return locator->kernel && locator->kernel->build_id.size && locator->host.kernel_id.size;
}

static bool has_same_anchor(const struct mapped_file *kernel, const struct kallsyms *kallsyms)
{
    return kernel && kernel->address &&
           kernel->address == kallsyms_address_of(kallsyms, kernel->symbol);
}

/*
 * Bare addresses do not say which kernel they are from. They are from this one if, in its kallsyms,
 * most stacks start at an entry point such as a system call.
 */
static pconv_error *roots_fit_host(struct symbol_source *source, const struct locator *locator,
                                   bool *fit)
{
    const struct origin *origin = locator->origin;
    const struct kallsyms *kallsyms = NULL;
    AUTO_CLOSE int fd = open_list(HOST_KALLSYMS);
    TRY(hold_kallsyms(source, locator, HOST_KALLSYMS, fd, &kallsyms));
    size_t roots = 0, entries = 0;
    for (; roots < COUNT_OF(origin->kernel_roots) && origin->kernel_roots[roots]; roots++) {
        const struct symbol *symbol =
            symbol_table_find(&kallsyms->table, origin->kernel_roots[roots] - 1);
        entries += symbol && kernel_name_is_entry(symbol->name);
    }
    *fit = 2 * entries > roots && (!origin->written || origin->written > host_boot_time());
    source->is_of_this_boot |= *fit;
    return NULL;
}

pconv_error *kernel_runs_here(struct symbol_source *source, const struct locator *locator,
                              bool *runs_here)
{
    const struct mapped_file *kernel = locator->kernel;
    if (*locator->origin->kernel_roots)
        return roots_fit_host(source, locator, runs_here);
    if (has_build_ids(locator)) {
        *runs_here = build_id_equal(&kernel->build_id, &locator->host.kernel_id);
        return NULL;
    }
    *runs_here = host_is_origin(&locator->host, locator->origin);
    if (!host_has_release(&locator->host, locator->origin) || !kernel || !kernel->address)
        return NULL;
    const struct kallsyms *kallsyms = NULL;
    AUTO_CLOSE int fd = open_list(HOST_KALLSYMS);
    TRY(hold_kallsyms(source, locator, HOST_KALLSYMS, fd, &kallsyms));
    if (!kallsyms->table.symbols.count)
        return NULL;
    /* Where the mapping runs on past the kernel, only its start can be compared. */
    const uint64_t largest_kernel = UINT64_C(256) << 20;
    *runs_here =
        kallsyms_has_extent(kernel, kallsyms) ||
        (*runs_here && kernel->map_size > largest_kernel && has_same_anchor(kernel, kallsyms));
    return NULL;
}

static void refuse_host(struct symbol_source *source, const struct locator *locator)
{
    const char *release = locator->origin->release;
    if (has_build_ids(locator)) {
        struct build_id_text here = build_id_text(&locator->host.kernel_id);
        struct build_id_text recorded = build_id_text(&locator->kernel->build_id);
        source_refuse(source,
                      HOST_KALLSYMS " is not used: this kernel's build id is %s, and the "
                                    "recording's is %s; " ADVICE,
                      here.hex, recorded.hex);
    } else {
        source_refuse(source,
                      HOST_KALLSYMS " is not used: nothing shows that the recorded kernel "
                                    "(%s) is the one that runs here; " ADVICE,
                      *release ? release : "of unknown release");
    }
}

/* Leaves *kallsyms NULL if the file has no use. */
static pconv_error *try_open_kallsyms(struct symbol_source *source, const struct locator *locator,
                                      const char *path, int fd, const struct kallsyms **kallsyms)
{
    const struct kallsyms *loaded = NULL;
    TRY(source_absorb(source, hold_kallsyms(source, locator, path, fd, &loaded)));
    if (loaded && loaded->lines &&
        is_too_much_unread(loaded->unread, loaded->unread + loaded->lines)) {
        source_refuse(source,
                      "%s is not used: %zu of its lines are not of the form ADDRESS TYPE NAME",
                      path, loaded->unread);
    } else if (loaded && loaded->table.symbols.count) {
        *kallsyms = loaded;
        source_forgive(source);
        text_add(&source->file, path);
        if (loaded->is_cut)
            source_refuse(
                source,
                "the last line of %s has no line end and may be cut short, so its name is not used",
                path);
    } else if (loaded && loaded->lines) {
        source_refuse(source,
                      "every address in %s is zero, because the kernel hid them from its "
                      "reader; read it as root, or with kernel.kptr_restrict=0 and "
                      "kernel.perf_event_paranoid=1, and pass the copy to --kallsyms",
                      path);
    } else if (loaded) {
        source_refuse(source, "%s has no lines of the form ADDRESS TYPE NAME", path);
    }
    return NULL;
}

static pconv_error *try_kallsyms(struct symbol_source *source, const struct locator *locator,
                                 const char *path, const struct kallsyms **kallsyms)
{
    struct want want = want_of_kernel(locator, "kallsyms");
    AUTO_CLOSE int fd = open_list(path);
    TRY(try_open_kallsyms(source, locator, path, fd, kallsyms));
    return *kallsyms ? symbol_store_note(locator->store, &want, path, fd) : NULL;
}

static pconv_error *try_bundled_kallsyms(struct symbol_source *source,
                                         const struct locator *locator,
                                         const struct kallsyms **kallsyms)
{
    struct want want = want_of_kernel(locator, "kallsyms");
    AUTO_CLOSE int fd = -1;
    AUTO_FREE struct text name = {0};
    TRY(symbol_store_get(locator->store, &want, &fd, &name));
    if (fd < 0)
        return NULL;
    TRY(try_open_kallsyms(source, locator, name.data, fd, kallsyms));
    source->is_of_this_boot = true;
    return symbol_store_note(locator->store, &want, name.data, fd);
}

/* For a list that comes with nothing to say which kernel it is of. */
static pconv_error *try_checked_kallsyms(struct symbol_source *source,
                                         const struct locator *locator, const char *path,
                                         const struct kallsyms **kallsyms)
{
    AUTO_CLOSE int fd = open_list(path);
    TRY(try_open_kallsyms(source, locator, path, fd, kallsyms));
    if (!*kallsyms)
        return NULL;
    const struct kallsyms *known = NULL;
    if (has_build_ids(locator) &&
        build_id_equal(&locator->kernel->build_id, &locator->host.kernel_id)) {
        AUTO_CLOSE int host_fd = open_list(HOST_KALLSYMS);
        if (host_fd >= 0)
            TRY(hold_kallsyms(source, locator, HOST_KALLSYMS, host_fd, &known));
    }
    const char *misfit = kallsyms_find_misfit(locator, *kallsyms, known);
    if (!misfit) {
        struct want want = want_of_kernel(locator, "kallsyms");
        return symbol_store_note(locator->store, &want, path, fd);
    }
    *kallsyms = NULL;
    source->file.size = 0;
    source_refuse(source, "%s is not used: %s; supply the recorded kernel's symbols", path, misfit);
    return NULL;
}

/* perf record --kcore leaves a folder with the data and a copy of the kallsyms of that time. */
static pconv_error *try_kcore_kallsyms(struct symbol_source *source, const struct locator *locator,
                                       const struct kallsyms **kallsyms)
{
    const char *input = locator->input_path;
    if (!input || !same_text(file_name_of(input), "data"))
        return NULL;
    AUTO_FREE struct text path = {0};
    text_format(&path, "%.*skcore_dir/kallsyms", folder_length(input), input);
    TRY(text_error(&path));
    struct stat status;
    if (stat(text_string(&path), &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    TRY(try_checked_kallsyms(source, locator, text_string(&path), kallsyms));
    source->verified = *kallsyms != NULL;
    source->is_of_this_boot |= source->verified;
    return NULL;
}

/*
 * Tries in turn the user's list, a bundle's, perf's --kcore copy, this machine's and perf's cache.
 */
static pconv_error *choose_kallsyms(struct symbol_source *source, const struct locator *locator,
                                    const struct kallsyms **kallsyms)
{
    const char *given = locator->options->kallsyms;
    source->is_of_this_boot = given || locator->origin->is_live;
    if (given && !(same_text(given, HOST_KALLSYMS) && has_build_ids(locator)))
        return try_checked_kallsyms(source, locator, given, kallsyms);
    if (!given)
        TRY(try_bundled_kallsyms(source, locator, kallsyms));
    if (!given && !*kallsyms)
        TRY(try_kcore_kallsyms(source, locator, kallsyms));
    if (*kallsyms)
        return NULL;

    bool runs_here = false;
    TRY(source_absorb(source, kernel_runs_here(source, locator, &runs_here)));
    if (runs_here)
        TRY(try_kallsyms(source, locator, HOST_KALLSYMS, kallsyms));
    else
        refuse_host(source, locator);
    source->verified = *kallsyms && has_build_ids(locator);

    AUTO_FREE struct text copy = {0};
    struct stat status;
    if (!*kallsyms && locator->kernel)
        locate_in_perf_cache(&copy, &locator->kernel->build_id, "kallsyms");
    if (copy.size && stat(text_string(&copy), &status) == 0 && S_ISREG(status.st_mode)) {
        TRY(try_kallsyms(source, locator, text_string(&copy), kallsyms));
        source->verified = *kallsyms != NULL;
    }
    return text_error(&copy);
}

static pconv_error *use_kallsyms(struct symbol_source *source, const struct kallsyms *kallsyms,
                                 uint32_t module, uint64_t start)
{
    source->kind = SYMBOLS_KALLSYMS;
    source->back_end = kallsyms->stand_in ? &indexed_kallsyms_back_end : &symbol_table_back_end;
    source->kallsyms = kallsyms;
    source->symbols = &kallsyms->table;
    source->group = module;
    return source_place_at(source, start);
}

static pconv_error *use_vmlinux(struct symbol_source *source, const struct locator *locator,
                                const struct mapped_file *kernel, const struct elf_file *vmlinux)
{
    uint64_t anchor = 0;
    if (kernel->build_id.size && !identity_has_build_id(vmlinux, &kernel->build_id, source))
        return NULL;
    if (!kernel->address || !symtab_address_of(vmlinux, kernel->symbol, &anchor)) {
        source_refuse(source, "%s is not used: %s, so its addresses cannot be lined up",
                      vmlinux->path,
                      kernel->address ? "it lacks the symbol that the recording counts from"
                                      : "the recording does not say where the kernel was");
        return NULL;
    }
    const char *misfit = NULL;
    if (!kernel->build_id.size)
        TRY(vmlinux_find_misfit(locator, vmlinux, anchor, &misfit));
    if (misfit) {
        source_refuse(source, "%s is not used: %s; supply the recorded kernel's symbols",
                      vmlinux->path, misfit);
        return NULL;
    }
    source_forgive(source);
    source->verified = kernel->build_id.size > 0;
    TRY(source_place_at(source, anchor));
    return binary_load_symbols(source, locator, "/boot/vmlinux", vmlinux);
}

static pconv_error *use_for_floating(struct symbol_source *source, const struct locator *locator,
                                     const struct kallsyms *kallsyms)
{
    uint64_t place = floating_kernel_place(locator, kallsyms);
    source->verified = false;
    if (!place) {
        source_refuse(source,
                      "%s is not used: the input's kernel addresses are without their slide, and "
                      "its stacks do not show where in this kernel they belong; convert the "
                      "original input with it",
                      text_string(&source->file));
        source->file.size = 0;
        return NULL;
    }
    source->kind = SYMBOLS_KALLSYMS;
    source->back_end = &symbol_table_back_end;
    source->symbols = &kallsyms->table;
    return vec_push(&source->placements,
                    (struct placement){FLOATING_KERNEL, FLOATING_KERNEL + FLOATING_SIZE, place});
}

static pconv_error *open_kallsyms(struct symbol_source *source, const struct locator *locator,
                                  const struct mapped_file *kernel)
{
    const struct kallsyms *kallsyms = NULL;
    TRY(choose_kallsyms(source, locator, &kallsyms));
    if (!kallsyms)
        return NULL;
    if (address_is_floating(*locator->origin->kernel_roots))
        return use_for_floating(source, locator, kallsyms);
    uint64_t anchor = kernel->address ? kallsyms_address_of(kallsyms, kernel->symbol) : 0;
    if (anchor || source->is_of_this_boot) {
        /* With nothing to line up by, the user's file is taken to be from the same boot. */
        source->verified &= anchor != 0;
        return use_kallsyms(source, kallsyms,
                            locator->origin->lacks_kernel_map && !kernel->address ? NO_ID : 0,
                            anchor ? anchor : kernel->address);
    }
    source->verified = false;
    source->file.size = 0;
    source_refuse(source, "the recording does not say where the kernel was, as happens under "
                          "kernel.kptr_restrict; pass a kallsyms of the same boot to --kallsyms");
    return NULL;
}

pconv_error *kernel_open(struct symbol_source *source, const struct locator *locator,
                         const struct mapped_file *kernel)
{
    const char *given = locator->options->vmlinux;
    SCOPED(elf_file_close) struct elf_file *vmlinux = NULL;
    struct want want = want_of_kernel(locator, "vmlinux");
    TRY(given ? elf_file_open(given, &vmlinux)
              : symbol_store_get_elf(locator->store, &want, &vmlinux));
    if (vmlinux) {
        TRY(use_vmlinux(source, locator, kernel, vmlinux));
        return source->kind ? symbol_store_note_elf(locator->store, &want, vmlinux) : NULL;
    }
    if (given) {
        source_refuse(source, "%s is not an ELF file; a compressed vmlinuz will not do", given);
        return NULL;
    }
    TRY(open_kallsyms(source, locator, kernel));
    /* A vmlinux takes seconds to read, so it is looked for only when there is nothing else. */
    if (!source->kind)
        TRY(locate_debug_file(locator, "/boot/vmlinux", NULL, source, &vmlinux));
    return vmlinux ? use_vmlinux(source, locator, kernel, vmlinux) : NULL;
}

static struct build_id loaded_module_id(const char *name)
{
    AUTO_FREE struct text path = {0};
    text_format(&path, "/sys/module/%s/notes/.note.gnu.build-id", name);
    return host_read_build_id(text_string(&path));
}

static pconv_error *open_module_by_kallsyms(struct symbol_source *source,
                                            const struct locator *locator,
                                            const struct mapped_file *module)
{
    const struct kallsyms *kallsyms = NULL;
    TRY(choose_kallsyms(source, locator, &kallsyms));
    source->verified = false;
    if (!kallsyms)
        return NULL;
    if (kallsyms->stand_in == STAND_IN_COPY)
        TRY(kernel_hold_host_list(source, locator, &kallsyms));
    uint32_t number = kallsyms_find_module(kallsyms, module->path);
    if (!number) {
        source_explain_in_detail(source, REASON_MODULE_NOT_LISTED,
                                 "%s does not list this module; pass one that does to --kallsyms",
                                 text_string(&source->file));
        return NULL;
    }
    struct build_id loaded = {0};
    if (same_text(text_string(&source->file), HOST_KALLSYMS))
        loaded = loaded_module_id(pool_text(&kallsyms->modules, number));
    source->verified = build_id_equal(&loaded, &module->build_id);
    /* Modules are placed independently of the kernel. Each starts on a page, with its code. */
    uint64_t start = kallsyms->module_starts.items[number] & ~PAGE_MASK;
    if (source->verified)
        return use_kallsyms(source, kallsyms, number, start);
    if (loaded.size && module->build_id.size)
        source_refuse(source,
                      "the module that is loaded now has another build id than %s had; "
                      "pass a kallsyms of the recording's boot to --kallsyms",
                      module->path);
    else if (address_is_stand_in(module->address))
        return use_kallsyms(source, kallsyms, number, start + (module->address & PAGE_MASK));
    else if (start != (module->address & ~PAGE_MASK))
        source_refuse(source,
                      "%s lists %s at another address than the recording; pass a kallsyms "
                      "of the recording's boot to --kallsyms",
                      text_string(&source->file), module->path);
    else
        return use_kallsyms(source, kallsyms, number, module->address);
    return NULL;
}

pconv_error *kernel_module_open(struct symbol_source *source, const struct locator *locator,
                                const struct mapped_file *module)
{
    TRY(open_module_by_kallsyms(source, locator, module));
    if (source->kind || module->path[0] != '/')
        return NULL;
    /* Try the module's own file. If that fails too, keep the reason that kallsyms gave. */
    SCOPED(source_close) struct symbol_source search = {0};
    SCOPED(elf_file_close) struct elf_file *file = NULL;
    TRY(locate_binary(locator, module, &search, &file));
    if (!file || file->header.e_type != ET_REL)
        return NULL;
    source_forgive(source);
    source->verified = module->build_id.size > 0;
    TRY(vec_push(&source->placements, (struct placement){0, OBJECT_BASE, OBJECT_BASE}));
    return binary_load_symbols(source, locator, module->path, file);
}
