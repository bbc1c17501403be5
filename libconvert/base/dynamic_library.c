#include "base/dynamic_library.h"

#include <dlfcn.h>
#include <errno.h>

pconv_error *dynamic_load(const char *library, const char *const *names, size_t count,
                          void *functions)
{
    errno = 0;
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    TRY_ALLOC(handle || errno != ENOMEM);
    if (!handle)
        return error_new(PCONV_ERROR_SYSTEM,
                         "this needs %s, which is not installed or cannot be loaded: %s", library,
                         dlerror());
    pconv_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++) {
        void *function = dlsym(handle, names[i]);
        memcpy((char *)functions + i * sizeof function, &function, sizeof function);
        if (!function)
            error = error_new(PCONV_ERROR_SYSTEM, "%s is too old: it lacks %s", library, names[i]);
    }
    dlclose(handle);
    return error;
}
