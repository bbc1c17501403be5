/*
 * Writing a perf map, the file that lets profilers name a runtime's generated code.
 *
 * Any threads may call these functions at once, except while pconv_perf_map_free runs. After fork,
 * the child may keep using the map: its entries then go to a file named for its own pid.
 */
#ifndef LIBCONVERT_PERF_MAP_H
#define LIBCONVERT_PERF_MAP_H

#include <libconvert/error.h>

#include <stddef.h>

typedef struct pconv_perf_map pconv_perf_map;

/* Does not open the file yet. A NULL folder means /tmp, where profilers look. */
PCONV_API pconv_error *pconv_perf_map_new(const char *folder, pconv_perf_map **map);
/* Closes the file without removing it. Accepts NULL. */
PCONV_API void pconv_perf_map_free(pconv_perf_map *map);

/*
 * Opens FOLDER/perf-PID.map for appending, unless it is already open. A new file is private to its
 * owner. A link, or another user's file, is refused. Calling this is optional, because a write
 * opens the file too.
 */
PCONV_API pconv_error *pconv_perf_map_open(pconv_perf_map *map);
/* A later write opens the file again. */
PCONV_API void pconv_perf_map_close(pconv_perf_map *map);

/* Appends one whole line, or nothing on failure. Line breaks in the name become spaces. */
PCONV_API pconv_error *pconv_perf_map_write(pconv_perf_map *map, const void *code, size_t size,
                                            const char *name);

/*
 * Appends the complete lines of another map. A forked child needs this, since it inherits its
 * parent's code.
 */
PCONV_API pconv_error *pconv_perf_map_copy(pconv_perf_map *map, const char *parent_path);

#endif
