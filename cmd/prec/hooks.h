/*
 * The files through which Ruby and PHP are set up. They stay in the user's cache folder, since a
 * process may read them after prec has ended. Both runtimes do without them if they are gone.
 */
#pragma once

/* Each writes its file, and returns the folder to tell the runtime of. The caller frees it. NULL on
 * failure. */
char *hook_for_ruby(void);
char *hook_for_php(void);
