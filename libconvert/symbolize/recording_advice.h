#pragma once

#include "symbolize/capture.h"

/* Says how to record so that stacks are whole and runtimes name their code. The frames must have
 * their names. */
MUST_CHECK pconv_error *give_recording_advice(struct capture *capture);
