/* A fair semaphore. Each working job holds a turn, and jobs get turns in the order of asking. */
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

/* Waits until `count` turns are free. A job that takes all of them runs alone. */
void turns_take(struct turns *turns, unsigned count);
void turns_give_back(struct turns *turns, unsigned count);
