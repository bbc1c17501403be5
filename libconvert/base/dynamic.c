#include "base/dynamic.h"

#include <dlfcn.h>

pconv_error *dynamic_load(const char *library, const char *const *names, size_t count,
                          void *functions)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle)
        return error_new(PCONV_ERROR_SYSTEM, "%s is needed for this; install it (%s)", library,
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
