#include "prec/hooks.h"

#include "common/user_cache.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* RubyGems loads a file of this name at the start, if there is one. */
static const char ruby_name[] = "rubygems/defaults/ruby.rb";
static const char ruby_hook[] =
    "# Written by prec. In RUBYOPT, --yjit-perf would stop a Ruby older than 3.3, and it prints a\n"
    "# line on standard output. So a Ruby that knows the option starts again with it here.\n"
    "if defined?(RubyVM::YJIT) && RubyVM::YJIT.respond_to?(:enable) &&\n"
    "   File.identical?(RbConfig.ruby, '/proc/self/exe')\n"
    "  ours = %w[--yjit-perf --yjit-disable]\n"
    "  name, *words = File.binread('/proc/self/cmdline').chomp(\"\\0\").split(\"\\0\", -1)\n"
    "  options = words.take(words.size - ARGV.size) + ENV['RUBYOPT'].to_s.b.split\n"
    "  if words.first(2) == ours\n"
    "    output = STDOUT.dup\n"
    "    STDOUT.reopen(File::NULL)\n"
    "    RubyVM::YJIT.enable\n"
    "    STDOUT.reopen(output)\n"
    "    output.close\n"
    "  elsif !ENV['RUBY_ZJIT_ENABLE'] &&\n"
    "        options.none?(/jit-perf|[mrz]jit|jit-disable|^--disable|^-[a-z]*[CXx]/)\n"
    "    exec([File.readlink('/proc/self/exe'), name], *ours, *words)\n"
    "  end\n"
    "end\n";

static const char php_name[] = "prec.ini";
static const char php_hook[] = "; Written by prec. A JIT that is turned on writes a perf map.\n"
                               "opcache.jit_debug=0x10\n";

static void create_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

/* Another prec's command may be reading the file, so it is replaced in one step. */
static char *write_hook(const char *runtime, const char *name, const char *content)
{
    char caches[PATH_MAX], path[2 * PATH_MAX], temporary[3 * PATH_MAX], *folder;
    /* The runtimes take a colon for the end of a path. */
    if (!user_cache_home(caches, sizeof caches) || strchr(caches, ':'))
        return NULL;
    snprintf(path, sizeof path, "%s/prec/%s/%s", caches, runtime, name);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    create_folders(path);
    int fd = mkstemp(temporary);
    if (fd < 0)
        return NULL;
    bool is_written = write(fd, content, strlen(content)) == (ssize_t)strlen(content);
    if (close(fd) != 0 || !is_written || rename(temporary, path) != 0) {
        unlink(temporary);
        return NULL;
    }
    return asprintf(&folder, "%s/prec/%s", caches, runtime) < 0 ? NULL : folder;
}

char *hook_for_ruby(void)
{
    return write_hook("ruby", ruby_name, ruby_hook);
}

char *hook_for_php(void)
{
    return write_hook("php", php_name, php_hook);
}
