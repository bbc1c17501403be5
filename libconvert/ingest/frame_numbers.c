#include "ingest/frame_numbers.h"

/* A lock is held for less time than a thread takes to go to sleep, so waiters spin first. */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#define BRIEF_LOCK PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#else
#define BRIEF_LOCK PTHREAD_MUTEX_INITIALIZER
#endif

void frame_numbers_init(struct frame_numbers *numbers, struct profile *profile)
{
    *numbers = (struct frame_numbers){profile, .next = (uint32_t)profile->frames.count};
    for (size_t i = 0; i < FRAME_SHARDS; i++)
        numbers->shards[i].lock = (pthread_mutex_t)BRIEF_LOCK;
}

void frame_numbers_deinit(struct frame_numbers *numbers)
{
    for (size_t i = 0; i < FRAME_SHARDS; i++) {
        table_deinit(&numbers->shards[i].frames);
        memset(&numbers->shards[i].frames, 0, sizeof numbers->shards[i].frames);
    }
}

pconv_error *frame_numbers_add_raw(struct frame_numbers *numbers, struct raw_frame *raw,
                                   bool *is_new)
{
    uint32_t hash = table_hash(&numbers->shards->frames, raw), at;
    struct frame_shard *shard = &numbers->shards[hash / (UINT32_MAX / FRAME_SHARDS + 1)];
    pthread_mutex_lock(&shard->lock);
    size_t known = shard->frames.count;
    pconv_error *error = table_intern_hashed(&shard->frames, raw, hash, &at);
    if ((*is_new = shard->frames.count > known))
        shard->frames.items[at].frame = frame_numbers_reserve(numbers);
    if (!error)
        raw->frame = shard->frames.items[at].frame;
    pthread_mutex_unlock(&shard->lock);
    return error;
}

pconv_error *frame_numbers_add_named(struct frame_numbers *numbers, struct frame frame,
                                     uint32_t *id)
{
    if ((*id = profile_find_frame(numbers->profile, frame)) != NO_ID)
        return NULL;
    return profile_add_frame_as(numbers->profile, frame, *id = frame_numbers_reserve(numbers));
}

pconv_error *frame_numbers_hand_over(struct frame_numbers *numbers, struct capture *capture)
{
    size_t count = 0, first = capture->frames.first, frames = numbers->next - first;
    AUTO_FREE const struct raw_frame **by_number = calloc(frames + 1, sizeof(struct raw_frame *));
    TRY_ALLOC(by_number);
    for (size_t i = 0; i < FRAME_SHARDS; i++) {
        count += numbers->shards[i].frames.count;
        VEC_EACH (raw, &numbers->shards[i].frames)
            by_number[raw->frame - first] = raw;
    }
    TRY(vec_reserve(&capture->raw_frames, count));
    for (size_t i = 0; i < frames; i++) {
        const struct raw_frame *raw = by_number[i];
        __builtin_prefetch(by_number[MIN(i + LOOK_AHEAD, frames)]);
        if (!raw)
            continue;
        capture->raw_frames.items[capture->raw_frames.count++] = *raw;
        TRY(profile_set_frame(numbers->profile, raw->frame,
                              (struct frame){raw->address, NO_ID, raw->is_return}));
    }
    frame_numbers_deinit(numbers);
    return NULL;
}
