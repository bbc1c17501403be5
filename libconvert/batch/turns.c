#include "batch/turns.h"

void turns_take(struct turns *turns, unsigned count)
{
    pthread_mutex_lock(&turns->lock);
    uint64_t place = turns->asked++;
    while (turns->served != place || turns->taken + count > turns->total)
        pthread_cond_wait(&turns->changed, &turns->lock);
    turns->served++;
    turns->taken += count;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
}

void turns_give_back(struct turns *turns, unsigned count)
{
    pthread_mutex_lock(&turns->lock);
    turns->taken -= count;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
}
