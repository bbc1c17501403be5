#include "formats/jfr/samples.h"

#include <math.h>

/* async-profiler's defaults, in nanoseconds. */
#define USUAL_CPU_INTERVAL 10000000
#define USUAL_WALL_INTERVAL 50000000

enum measure {
    NOT_LOOKED_UP,
    NO_SAMPLE,
    BY_SETTINGS,
    BY_WALL_INTERVAL,
    BY_OWN_PERIOD,
    BY_DURATION,
    BY_SIZE,
    BY_COUNT,
    AS_LOST,
};

enum state {
    STATE_UNSAID,
    STATE_RUNNING,
    STATE_BLOCKED,
};

/* What a sample is of. */
struct weighing {
    const char *name, *unit;
    int64_t period, weight;
    bool is_default;
    enum state state;
};

struct sampled_type {
    enum measure measure;
    const char *name;
    struct weighing last; /* that of `event` */
    uint32_t event;
};

void jfr_samples_deinit(struct jfr_samples *samples)
{
    jfr_stacks_deinit(&samples->stacks);
    free(samples->types);
    table_deinit(&samples->owners);
    free(samples->text.data);
}

static struct sampled_type look_up(const struct jfr_type *type)
{
    static const struct {
        const char *type, *event;
        enum measure measure;
    } known[] = {
        {"ExecutionSample", "cpu", BY_SETTINGS},
        {"CPUTimeSample", "cpu-time", BY_OWN_PERIOD},
        {"CPUTimeSamplesLost", "", AS_LOST},
        {"NativeMethodSample", "native", BY_COUNT},
        {"ObjectAllocationSample", "alloc", BY_SIZE},
        /* The JDK can record these beside the one above, so they must not be added to it. */
        {"ObjectAllocationInNewTLAB", "alloc:tlab", BY_SIZE},
        {"ObjectAllocationOutsideTLAB", "alloc:tlab", BY_SIZE},
        {"JavaMonitorEnter", "lock", BY_DURATION},
        {"JavaMonitorWait", "wait", BY_DURATION},
        {"ThreadPark", "park", BY_DURATION},
        {"ThreadSleep", "sleep", BY_DURATION},
        {"SocketRead", "socket-read", BY_DURATION},
        {"SocketWrite", "socket-write", BY_DURATION},
        {"FileRead", "file-read", BY_DURATION},
        {"FileWrite", "file-write", BY_DURATION},
        {"profiler.WallClockSample", "wall", BY_WALL_INTERVAL},
        {"profiler.WallClockSleeping", "sleep", BY_DURATION},
        {"profiler.LiveObject", "live", BY_SIZE},
        {"profiler.Malloc", "malloc", BY_SIZE},
        {"profiler.NativeLock", "native-lock", BY_DURATION},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (same_text(jfr_short_name(type), known[i].type))
            return (struct sampled_type){known[i].measure, known[i].event};
    /* Of another agent's samples, only the number is known. */
    bool is_sample = ends_with(type->name, "Sample") && type->roles >> ROLE_STACK & 1;
    return (struct sampled_type){is_sample ? BY_COUNT : NO_SAMPLE, type->name};
}

static int64_t clamped(double number)
{
    return llround(fmax(fmin(number, 0x1p62), -0x1p62));
}

static int64_t from_ticks(const struct jfr_clock *clock, int64_t ticks)
{
    return clamped((double)ticks * 1e9 / (double)clock->ticks_per_second);
}

static int64_t span_of(const struct jfr_samples *samples, const struct jfr_record *event,
                       enum jfr_role role)
{
    int64_t amount = MAX(jfr_get_number(event, role), 0);
    uint32_t unit = amount ? event->places[role].field->nanoseconds : 1;
    return unit ? clamped((double)amount * unit) : from_ticks(&samples->clock, amount);
}

static struct weighing timed(const char *name, int64_t period, bool is_default)
{
    return (struct weighing){name, period ? "nanoseconds" : "count", period, period ? period : 1,
                             is_default};
}

static struct weighing weigh_wall(const struct jfr_settings *settings, const char *state)
{
    bool is_alone = same_text(settings->event, "wall");
    int64_t interval = settings->wall_interval ? settings->wall_interval
                       : is_alone              ? settings->interval
                                               : 0;
    struct weighing wall = timed("wall", interval ? interval : USUAL_WALL_INTERVAL, is_alone);
    wall.state = same_text(state, "STATE_SLEEPING") ? STATE_BLOCKED : STATE_RUNNING;
    return wall;
}

/* async-profiler writes whatever it samples as an ExecutionSample, and its options say what that
 * is. */
static struct weighing weigh_execution(const struct jfr_settings *settings, const char *state,
                                       uint64_t ticks)
{
    const char *event = settings->event;
    if (!settings->is_of_profiler)
        return timed("cpu", jfr_period_at(settings, ticks), true);
    if (same_text(event, "wall") || (settings->adds_wall && !same_text(state, "STATE_DEFAULT")))
        return weigh_wall(settings, state);
    if (!*event || same_text(event, "cpu") || same_text(event, "cpu-clock") ||
        ends_with(event, "timer"))
        return timed("cpu", settings->interval ? settings->interval : USUAL_CPU_INTERVAL, true);
    return (struct weighing){event, "count", settings->interval, MAX(settings->interval, 1), true};
}

static pconv_error *weigh(struct jfr_samples *samples, const struct sampled_type *type,
                          const struct jfr_record *event, struct weighing *weighing)
{
    samples->text.size = 0;
    if (samples->settings->is_of_profiler)
        TRY(jfr_add_text(samples->stacks.values, event, ROLE_STATE, &samples->text));
    int64_t size = jfr_get_number(event, ROLE_WEIGHT);
    if (type->measure == BY_SETTINGS)
        *weighing = weigh_execution(samples->settings, text_string(&samples->text),
                                    (uint64_t)jfr_get_number(event, ROLE_START_TIME));
    else if (type->measure == BY_WALL_INTERVAL)
        *weighing = weigh_wall(samples->settings, text_string(&samples->text));
    else if (type->measure == BY_OWN_PERIOD)
        *weighing = (struct weighing){type->name, "nanoseconds", 0,
                                      span_of(samples, event, ROLE_WEIGHT), true};
    else if (type->measure == BY_DURATION)
        *weighing =
            (struct weighing){type->name, "nanoseconds", 0, span_of(samples, event, ROLE_DURATION)};
    else if (type->measure == BY_SIZE)
        *weighing = (struct weighing){type->name, "bytes", 0,
                                      size ? size : jfr_get_number(event, ROLE_OBJECT_SIZE)};
    else
        *weighing = timed(type->name, 0, false);
    return NULL;
}

static pconv_error *find_event(pconv_builder *builder, struct sampled_type *type,
                               const struct weighing *weighing)
{
    if (type->last.name == weighing->name && type->last.period == weighing->period)
        return NULL;
    type->last = *weighing;
    /* "cpu-time" must not count as such, or it would be added to the "cpu" of the same file. */
    bool is_cpu_time = event_name_is_cpu_time(weighing->name, weighing->unit);
    struct event_spec spec = {weighing->name,   weighing->unit,       is_cpu_time,
                              weighing->period, weighing->is_default, .may_repeat = true};
    return builder_add_event(builder, &spec, &type->event);
}

static pconv_error *describe_owner(struct jfr_samples *samples, struct jfr_value thread,
                                   struct jfr_value class, struct jfr_owner *owner)
{
    pconv_builder *builder = samples->stacks.builder;
    const struct jfr_values *values = samples->stacks.values;
    struct text *text = &samples->text;
    uint32_t labels = 0;
    if (owner->state)
        TRY(builder_add_label(
            builder,
            &(struct label_spec){"state", owner->state == STATE_BLOCKED ? "blocked" : "running"},
            &labels));
    text->size = 0;
    TRY(jfr_add_class_name(values, class, text));
    for (size_t i = 0; i < text->size; i++)
        text->data[i] = (char)(text->data[i] == '/' ? '.' : text->data[i]);
    if (text->size)
        TRY(builder_add_label(builder, &(struct label_spec){"class", text_string(text)}, &labels));
    struct jfr_record record;
    jfr_take_record(values, thread.type, &thread.bytes, &record);
    text->size = 0;
    TRY(jfr_add_text(values, &record, ROLE_JAVA_NAME, text));
    if (!text->size)
        TRY(jfr_add_text(values, &record, ROLE_OS_NAME, text));
    int64_t tid = jfr_get_number(&record, ROLE_OS_ID); /* a virtual thread has none */
    struct task_ids ids = {samples->settings->pid > 0 ? samples->settings->pid : UNKNOWN,
                           tid > 0 && tid <= INT32_MAX ? (int32_t)tid : UNKNOWN};
    return builder_add_thread(builder, ids, text_string(text), labels, &owner->id);
}

static pconv_error *find_owner(struct jfr_samples *samples, const struct jfr_record *event,
                               enum state state, uint32_t *id)
{
    struct jfr_value thread = jfr_get(samples->stacks.values, event, ROLE_THREAD),
                     class = jfr_get(samples->stacks.values, event, ROLE_CLASS);
    struct jfr_owner owner = {thread.constant, class.constant, state, NO_ID};
    uint32_t at;
    TRY(table_intern(&samples->owners, &owner, &at));
    if (samples->owners.items[at].id == NO_ID)
        TRY(describe_owner(samples, thread, class, &samples->owners.items[at]));
    *id = samples->owners.items[at].id;
    return NULL;
}

static pconv_error *add_sample(struct jfr_samples *samples, struct sampled_type *type,
                               const struct jfr_record *event)
{
    struct weighing weighing;
    TRY(weigh(samples, type, event, &weighing));
    TRY(find_event(samples->stacks.builder, type, &weighing));
    struct sample_spec sample = plain_sample(0, 0, type->event, (struct decimal){weighing.weight});
    struct jfr_value trace = jfr_get(samples->stacks.values, event, ROLE_STACK);
    samples->without_stack += !trace.type;
    TRY(jfr_add_stack(&samples->stacks, trace, &sample.stack));
    TRY(find_owner(samples, event, weighing.state, &sample.thread));
    /* One event stands for all the samples of a thread that stayed asleep. */
    if (type->measure == BY_WALL_INTERVAL) {
        sample.count = MAX((int32_t)jfr_get_number(event, ROLE_SAMPLES), 1);
        sample.weight.digits = clamped((double)sample.count * (double)weighing.weight);
    }
    /* A stretch of time is stamped with its end. */
    uint64_t ticks = (uint64_t)jfr_get_number(event, ROLE_START_TIME) - samples->clock.start_ticks;
    sample.time = samples->clock.start + (uint64_t)from_ticks(&samples->clock, (int64_t)ticks) +
                  (uint64_t)(type->measure == BY_DURATION ? weighing.weight : 0) +
                  ((uint64_t)sample.weight.digits - (uint64_t)weighing.weight);
    return builder_add_sample(samples->stacks.builder, sample);
}

pconv_error *jfr_add_event(struct jfr_samples *samples, const struct jfr_type *type,
                           struct cursor *body)
{
    const struct jfr_values *values = samples->stacks.values;
    if (!samples->types)
        TRY_ALLOC(samples->types = calloc(values->types.list.count, sizeof *samples->types));
    struct sampled_type *sampled = &samples->types[type - values->types.list.items];
    if (sampled->measure == NOT_LOOKED_UP)
        *sampled = look_up(type);
    if (sampled->measure == NO_SAMPLE)
        return NULL;
    struct jfr_record event;
    jfr_take_record(values, type, body, &event);
    if (sampled->measure == AS_LOST)
        builder_count_lost(samples->stacks.builder, (uint32_t)jfr_get_number(&event, ROLE_SAMPLES));
    return body->overrun || sampled->measure == AS_LOST ? NULL
                                                        : add_sample(samples, sampled, &event);
}
