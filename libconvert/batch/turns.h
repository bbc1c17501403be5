/* Lets a fixed number of jobs work at once, in the order in which they asked. */
#pragma once

#include <pthread.h>
#include <stdint.h>

struct turns {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    unsigned total, taken;
    uint64_t asked, served;
};

static inline struct turns turns_of(unsigned total)
{
    return (struct turns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, total};
}

/* Waits until that many are free. Whoever takes the total works alone. */
void turns_take(struct turns *turns, unsigned count);
void turns_give_back(struct turns *turns, unsigned count);
