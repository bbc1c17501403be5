/*
 * Writing a perf map, which lets profilers name a runtime's generated code.
 *
 * Any threads may call these at once, but none while pconv_perf_map_free runs. A child may go on
 * using the map after fork: its entries then go to a file of its own pid.
 */
#ifndef LIBCONVERT_PERF_MAP_H
#define LIBCONVERT_PERF_MAP_H

#include <libconvert/error.h>

#include <stddef.h>

typedef struct pconv_perf_map pconv_perf_map;

/* Touches no file yet. A NULL folder means /tmp, where profilers look. */
PCONV_API pconv_error *pconv_perf_map_new(const char *folder, pconv_perf_map **map);
/* Closes the file and leaves it there. Accepts NULL. */
PCONV_API void pconv_perf_map_free(pconv_perf_map *map);

/*
 * Opens FOLDER/perf-PID.map for appending, unless it is open, and creates it for its owner alone.
 * Writing does this too. A link, or a file of another user, is refused.
 */
PCONV_API pconv_error *pconv_perf_map_open(pconv_perf_map *map);
/* A later write opens the file again. */
PCONV_API void pconv_perf_map_close(pconv_perf_map *map);

/* Appends one whole line, or nothing. Line ends in the name become spaces. */
PCONV_API pconv_error *pconv_perf_map_write(pconv_perf_map *map, const void *code, size_t size,
                                            const char *name);

/* Appends the whole lines of another map: for a forked child, which has its parent's code. */
PCONV_API pconv_error *pconv_perf_map_copy(pconv_perf_map *map, const char *parent_path);

#endif
