#include "model/paths.h"

#include "model/image_offsets.h"

/* Applies a ".." to the text after `root`. False if that is empty, or itself ends in "..". */
static bool leave_folder(struct text *text, size_t root)
{
    if (text->size == root)
        return false;
    const char *slash = memrchr(text->data + root, '/', text->size - root);
    size_t start = slash ? (size_t)(slash + 1 - text->data) : root;
    if (text->size - start == 2 && memcmp(text->data + start, "..", 2) == 0)
        return false;
    text->size = slash ? start - 1 : root;
    return true;
}

void path_add_plain(struct text *text, const char *path)
{
    if (strstr(path, "://")) {
        text_add(text, path);
        return;
    }
    text_add(text, *path == '/' ? "/" : "");
    size_t root = text->size;
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool stays = !length || (length == 1 && *path == '.');
        if (stays || (length == 2 && starts_with(path, "..") && leave_folder(text, root)))
            continue;
        text_add(text, text->size > root ? "/" : "");
        text_add_bytes(text, path, length);
    }
}

static bool is_separator(char character)
{
    return character == '/' || character == '\\';
}

const char *path_ending(const char *path, unsigned parts)
{
    for (const char *at = path + strlen(path); at-- > path;)
        if (is_separator(*at) && at[1] && !--parts)
            return at + 1;
    return path;
}

bool path_has_ending(const char *path, const char *ending)
{
    if (!*ending || !ends_with(path, ending))
        return false;
    size_t before = strlen(path) - strlen(ending);
    return !before || is_separator(path[before - 1]);
}

static bool has_extension(const char *path, const char *const *extensions)
{
    const char *dot = strrchr(path, '.');
    for (; dot && *extensions; extensions++)
        if (same_text(dot + 1, *extensions))
            return true;
    return false;
}

bool path_is_c_unit(const char *path)
{
    return has_extension(path, (const char *const[]){"c", "cc", "cpp", "cxx", "C", NULL});
}

bool path_is_c_header(const char *path)
{
    static const char *const extensions[] = {"h", "hh", "hpp", "hxx", "tcc", "inl", "ipp", NULL};
    return has_extension(path, extensions) || strstr(path, "/include/c++/");
}

bool path_is_python(const char *path)
{
    return has_extension(path, (const char *const[]){"py", "pyw", "pyx", NULL}) ||
           starts_with(path, "<frozen ") || same_text(path, "<string>") ||
           same_text(path, "<stdin>");
}

bool path_is_named_by_folder(const char *path)
{
    const char *name = path_ending(path, 1);
    return same_text(name, "__init__.py") || same_text(name, "__main__.py");
}

static unsigned count_parts(const char *path)
{
    unsigned parts = 1;
    for (; *path; path++)
        parts += is_separator(*path);
    return parts;
}

unsigned path_count_python_parts(const char *path)
{
    static const char *const roots[] = {"/site-packages", "/dist-packages", "/lib/python",
                                        "/lib64/python", "/lib/pypy"};
    if (*path != '/')
        return count_parts(path);
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        const char *root = strstr(path, roots[i]);
        const char *slash = root ? strchr(root + strlen(roots[i]), '/') : NULL;
        if (slash)
            return count_parts(slash + 1);
    }
    return path_is_named_by_folder(path) ? 2 : 1;
}

/* A path may hold brackets too, so this finds the one that matches the last character. */
const char *name_find_place(const char *name)
{
    size_t open = 0;
    for (size_t at = strlen(name); at-- > 2;) {
        open += (name[at] == ')') - (name[at] == '(');
        if (!open)
            return name[at] == '(' && name[at - 1] == ' ' ? name + at : NULL;
    }
    return NULL;
}

void name_add_unnamed(struct text *text, const char *module, uint64_t offset)
{
    const char *name = *module == '[' ? module + 1 : file_name_of(module);
    text_format(text, "[%.*s+0x", (int)strlen(name) - (*module == '[' && ends_with(name, "]")),
                name);
    text_add_hex(text, offset - image_offset_origin(offset));
    text_add_char(text, ']');
}
