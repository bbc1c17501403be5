#include "symbols/jit/early_dump.h"

#include "base/text.h"
#include "symbols/jit/discover.h"

static void load(void *context)
{
    struct early_dump *dump = context;
    const char *folder = dump->locator->input_folder;
    AUTO_FREE struct text beside_input = {0};
    if (folder)
        text_format(&beside_input, "%s/%s", folder, file_name_of(dump->path));
    if (!jit_source_load_quietly(dump->locator, text_string(&beside_input), &dump->source))
        jit_source_load_quietly(dump->locator, dump->path, &dump->source);
}

void early_dump_offer(struct early_dump *dump, const struct locator *locator, const char *path)
{
    const struct symbol_options *options = locator->options;
    bool may_come_from_elsewhere =
        options->jitdumps.count || options->bundles.count || options->symfs || locator->enclosed;
    if (dump->path || may_come_from_elsewhere || options->no_jit || options->no_symbolize ||
        jit_pid_in_name(path, true) < 0)
        return;
    dump->locator = locator;
    dump->path = path;
    sideline_start(&dump->sideline, load, dump);
}

void early_dump_end(struct early_dump *dump)
{
    sideline_join(&dump->sideline);
    jit_source_drop(&dump->source);
}
