#include "symbols/dwarf/dies.h"

pconv_error *die_walk_start(struct die_walk *walk, const Dwarf_Die *root)
{
    walk->path.count = 0;
    walk->enter = true;
    return vec_push(&walk->path, *root);
}

pconv_error *die_walk_next(struct die_walk *walk, Dwarf_Die **die)
{
    Dwarf_Die next;
    bool enter = walk->enter;
    walk->enter = false;
    if (enter && dwarf_child(vec_last(&walk->path), &next) == 0) {
        TRY(vec_push(&walk->path, next));
        *die = vec_last(&walk->path);
        return NULL;
    }
    for (; walk->path.count > 1; walk->path.count--) {
        *die = vec_last(&walk->path);
        if (dwarf_siblingof(*die, &next) == 0) {
            **die = next;
            return NULL;
        }
    }
    *die = NULL;
    return NULL;
}
