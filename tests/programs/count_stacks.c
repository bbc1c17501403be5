/* Linked with calls.c: probes this process alone with the object in $BPF_OBJECT. At the end it
 * prints each map's name and id, and keeps the maps until its standard input ends. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdlib.h>
#include <unistd.h>

static struct bpf_object *object;
static int input;

__attribute__((constructor)) static void attach(void)
{
    LIBBPF_OPTS(bpf_uprobe_opts, where, .func_name = "probed");
    input = dup(STDIN_FILENO);
    object = bpf_object__open(getenv("BPF_OBJECT"));
    if (!object || bpf_object__load(object) ||
        !bpf_program__attach_uprobe_opts(bpf_object__next_program(object, NULL), getpid(),
                                         "/proc/self/exe", 0, &where))
        _exit(1);
}

__attribute__((destructor)) static void offer_maps(void)
{
    struct bpf_map *map;
    bpf_object__for_each_map(map, object)
    {
        struct bpf_map_info info = {0};
        __u32 size = sizeof info;
        if (!bpf_obj_get_info_by_fd(bpf_map__fd(map), &info, &size))
            printf("%s %u\n", bpf_map__name(map), info.id);
    }
    fclose(stdout);
    for (char byte; read(input, &byte, 1) > 0;)
        continue;
}
