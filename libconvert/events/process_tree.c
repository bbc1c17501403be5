#include "events/process_tree.h"

#include <dirent.h>

char thread_state(int tid, int *parent)
{
    AUTO_FREE struct text line = {0};
    /* PID (NAME) STATE PARENT, where the name may hold anything. */
    const char *after_name =
        system_read(&line, "/proc/%d/task/%d/stat", tid, tid) ? strrchr(line.data, ')') : NULL;
    if (!after_name || strlen(after_name) < strlen(") R 1"))
        return 0;
    if (parent)
        *parent = (int)strtol(after_name + strlen(") R"), NULL, 10);
    return after_name[2];
}

int process_of_thread(int tid)
{
    return (int)system_status_number(tid, "Tgid", tid);
}

static pconv_error *note_process(struct process_tree *tree, int pid)
{
    struct listed_process process = {pid};
    uint32_t at = table_find(&tree->processes, &process);
    if (at == NO_ID && !thread_state(pid, &process.parent))
        return NULL;
    TRY(table_intern(&tree->processes, &process, &at));
    tree->processes.items[at].is_alive = true;
    return NULL;
}

pconv_error *process_tree_refresh(struct process_tree *tree)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return error_from_errno("/proc: cannot list the processes");
    VEC_EACH (process, &tree->processes)
        process->is_alive = false;
    pconv_error *error = NULL;
    for (struct dirent *entry; !error && (entry = readdir(folder));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        error = pid > 0 ? note_process(tree, pid) : NULL;
    }
    closedir(folder);
    return error;
}

pconv_error *process_tree_children(const struct process_tree *tree, int pid, id_list *children)
{
    VEC_EACH (process, &tree->processes)
        if (process->is_alive && process->parent == pid)
            TRY(vec_push(children, process->pid));
    return NULL;
}

bool process_tree_descends(const struct process_tree *tree, int pid, int ancestor)
{
    /* The count bounds the loop, since reused pids could form a cycle. */
    for (size_t steps = 0; steps < tree->processes.count; steps++) {
        uint32_t at = table_find(&tree->processes, &pid);
        if (at == NO_ID)
            return false;
        pid = tree->processes.items[at].parent;
        if (pid == ancestor)
            return true;
    }
    return false;
}
