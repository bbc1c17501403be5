/* The samples that are put together by hand, against protobuf-c's own encoding of them. */
#include "formats/pprof/samples.h"
#include "model/samples.h"
#include "tests/support/unit.h"
#include "views/tally.h"

#include <profile.pb-c.h>

#define FRAMES 20000
#define EVENTS 3

static void fill(struct profile *profile)
{
    uint32_t id, frames[FRAMES];
    for (uint32_t i = 0; i < FRAMES; i++) {
        struct location location = {.offset = i, .mapping = NO_ID, .line = NO_ID};
        assert_succeeds(profile_add_location(profile, &location, &id));
        assert_succeeds(vec_push(&profile->frames, (struct frame){.address = i, .location = id}));
        frames[i] = i;
    }
    for (uint32_t i = 0; i < EVENTS; i++) {
        uint32_t name;
        assert_succeeds(pool_intern_bytes(&profile->strings, "abc", i + 1, &name));
        assert_succeeds(profile_add_event(profile, &(struct event){.name = name}, &id));
        assert_succeeds(
            profile_add_thread(profile, &(struct thread){(int)i - 1, 1 << 20, name}, &id));
    }
    /* These depths put the lengths on both sides of each size of varint. */
    static const uint32_t depths[] = {0, 1, 100, 127, 128, 200, 9000, FRAMES};
    static const int64_t weights[] = {0, 1, 128, INT64_C(1) << 50, -1};
    for (uint32_t i = 0; i < COUNT_OF(depths) * EVENTS; i++) {
        uint32_t depth = depths[i / EVENTS];
        struct new_sample sample = {.frames = frames,
                                    .depth = depth,
                                    .stack_hash = hash_stack(frames, depth),
                                    .thread = (i + i / EVENTS) % EVENTS,
                                    .event = i % EVENTS,
                                    .count = 1,
                                    .weight = weights[i % COUNT_OF(weights)]};
        assert_succeeds(profile_add_samples(profile, &sample, 1));
    }
    assert_succeeds(profile_tally(profile, NULL, 1));
}

static void check_sample(const struct plan *plan, const struct sample *sample,
                         const struct text *encoded)
{
    Pprof__Profile *read = pprof__profile__unpack(NULL, encoded->size, (uint8_t *)encoded->data);
    assert_non_null(read);
    assert_int_equal(read->n_samples, 1);
    const Pprof__Sample *found = read->samples[0];
    assert_int_equal(found->n_location_ids, plan->profile->stacks.items[sample->stack].depth);
    for (size_t i = 0; i < found->n_location_ids; i++)
        assert_int_equal(found->location_ids[i], plan->locations.id_of[i]);
    assert_int_equal(found->n_values, 2 * EVENTS);
    for (size_t i = 0; i < found->n_values; i++)
        assert_int_equal(found->values[i], i / 2 != sample->event ? 0 : i % 2 ? sample->weight : 1);

    AUTO_FREE uint8_t *packed = malloc(encoded->size);
    assert_int_equal(pprof__profile__get_packed_size(read), encoded->size);
    pprof__profile__pack(read, packed);
    assert_memory_equal(packed, encoded->data, encoded->size);
    pprof__profile__free_unpacked(read, NULL);
}

static void samples_are_encoded_as_protobuf_c_would(void **unused)
{
    (void)unused;
    SCOPED(profile_deinit) struct profile profile = {0};
    SCOPED(plan_deinit) struct plan plan = {0};
    SCOPED(sample_encoder_deinit) struct sample_encoder encoder = {0};
    fill(&profile);
    assert_succeeds(plan_init(&plan, &profile));
    assert_succeeds(sample_encoder_init(&encoder, &plan));
    assert_int_equal(profile.samples.count, 24);
    VEC_EACH (sample, &profile.samples) {
        AUTO_FREE struct text encoded = {0};
        sample_encoder_add(&encoder, sample, &encoded);
        check_sample(&plan, sample, &encoded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(samples_are_encoded_as_protobuf_c_would)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
