#include "symbols/kernel/vdso.h"

#include "symbols/elf/binary.h"
#include "symbols/elf/identity.h"
#include "symbols/elf/locate.h"
#include "symbols/kernel/kernel.h"

#include <link.h>
#include <sys/auxv.h>

static pconv_error *open_own_image(struct elf_file **image)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands it over as a number */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_from_memory("[vdso]", header, size, image);
}

static pconv_error *own_image_ran(struct symbol_source *source, const struct locator *locator,
                                  const struct mapped_file *mapped, const struct elf_file *own,
                                  bool *ran)
{
    /* perf lists its own vDSO's id even for a 32-bit process, whose vDSO is another. */
    bool same_class = (own->header.e_ident[EI_CLASS] == ELFCLASS32) == mapped->low_address_space;
    *ran = same_class && build_id_equal(&own->build_id, &mapped->build_id);
    return same_class && !mapped->build_id.size ? kernel_runs_here(source, locator, ran) : NULL;
}

static pconv_error *open_perf_copy(const struct mapped_file *mapped, struct elf_file **image)
{
    AUTO_FREE struct text path = {0};
    locate_in_perf_cache(&path, &mapped->build_id, "vdso");
    TRY(text_error(&path));
    TRY(elf_file_open(text_string(&path), image));
    if (*image && (!build_id_equal(&(*image)->build_id, &mapped->build_id) ||
                   ((*image)->header.e_ident[EI_CLASS] == ELFCLASS32) != mapped->low_address_space))
        elf_file_close(image);
    return NULL;
}

static pconv_error *search(struct symbol_source *source, const struct locator *locator,
                           const struct mapped_file *mapped, struct elf_file **image)
{
    const char *given = locator->options->vdso;
    if (given) {
        TRY(elf_file_open(given, image));
        if (!*image)
            source_refuse(source, "%s is not an ELF file", given);
        else if (mapped->build_id.size && !identity_has_build_id(*image, &mapped->build_id, source))
            elf_file_close(image);
        return NULL;
    }
    bool ran = false;
    TRY(open_own_image(image));
    if (*image)
        TRY(own_image_ran(source, locator, mapped, *image, &ran));
    if (ran)
        return NULL;
    elf_file_close(image);
    TRY(open_perf_copy(mapped, image));
    if (!*image)
        source_refuse(source,
                      "this machine's vDSO is not used: %s; supply the one that ran with --vdso",
                      mapped->build_id.size ? "its build id differs from the recording's"
                                            : "nothing shows that the recorded process had it");
    return NULL;
}

pconv_error *vdso_locate(struct symbol_source *source, const struct locator *locator,
                         const struct mapped_file *mapped, struct elf_file **image)
{
    struct want want = locate_want_binary(locator, mapped);
    want.role = mapped->low_address_space ? "vdso32" : "vdso";
    if (!locator->options->vdso)
        TRY(symbol_store_get_elf(locator->store, &want, image));
    if (!*image)
        TRY(search(source, locator, mapped, image));
    return symbol_store_note_elf(locator->store, &want, *image);
}

pconv_error *vdso_open(struct symbol_source *source, const struct locator *locator,
                       const struct mapped_file *mapped)
{
    SCOPED(elf_file_close) struct elf_file *image = NULL;
    TRY(vdso_locate(source, locator, mapped, &image));
    if (!image)
        return NULL;
    source->verified = mapped->build_id.size > 0;
    TRY(binary_place_segments(source, image));
    TRY(binary_load_symbols(source, locator, "/vdso.so", image));
    if (source->reason == REASON_STRIPPED)
        source->reason = REASON_STRIPPED_VDSO;
    return NULL;
}
