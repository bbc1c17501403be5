/* The machine's processes and their parents, as /proc lists them. */
#pragma once

#include "base/table.h"
#include "events/system.h"

struct listed_process {
    int pid;

    int parent;
    bool is_alive; /* at the last look */
};

/* A zeroed one is empty. */
struct process_tree {
    TABLE(struct listed_process, pid) processes;
};

/* Takes another look. Only new processes are read, so every look but the first is quick. */
MUST_CHECK pconv_error *process_tree_refresh(struct process_tree *tree);
/* Appends the living children of a process. */
MUST_CHECK pconv_error *process_tree_children(const struct process_tree *tree, int pid,
                                              id_list *children);
bool process_tree_descends(const struct process_tree *tree, int pid, int ancestor);

static inline void process_tree_deinit(struct process_tree *tree)
{
    table_deinit(&tree->processes);
}

/* The letter that ps shows for a thread, or 0 if the thread has ended. `parent` may be NULL. */
char thread_state(int tid, int *parent);
/* The process that a thread belongs to. */
int process_of_thread(int tid);
