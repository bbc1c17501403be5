/*
 * replay TARGET FILE...  runs files through a target, and says of each whether it made sense.
 * replay                 lists the targets.
 */
#include "targets.h"

#include "io/file.h"

int main(int count, char **words)
{
    for (size_t i = 0; count == 1 && target_at(i); i++)
        puts(target_at(i)->name);
    for (int i = 2; i < count; i++) {
        AUTO_FREE struct text content = {0};
        EXPECT(!file_load(words[i], &content));
        /* A block of the exact size, so that the sanitizer sees a read past its end. */
        AUTO_FREE uint8_t *bytes = malloc(MAX(content.size, 1));
        EXPECT(bytes);
        memcpy(bytes, content.data, content.size);
        printf("%s ", words[i]);
        fflush(stdout);
        puts(target_try(target_named(words[1]), bytes, content.size) ? "yes" : "no");
    }
    return 0;
}
