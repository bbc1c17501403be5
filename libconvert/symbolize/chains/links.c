#include "symbolize/chains/links.h"

#include "base/sort.h"

/* A prologue that sets the frame pointer does so within this many bytes of the function's start. */
#define LONGEST_PROLOGUE 2048
/* So many bytes on each side of an instruction show whether it is in a prologue or an epilogue. */
#define AARCH64_REACH ((size_t)64)

struct member {
    uint64_t offset;
    uint32_t raw;
};

typedef VEC(struct member) member_list;

struct describing {
    struct recorded_code *code;
    struct chain_link *links;
    member_list *members; /* by file */
    VEC(uint32_t) files;  /* that have any */
};

static void describing_deinit(struct describing *describing)
{
    VEC_EACH (file, &describing->files)
        free(describing->members[*file].items);
    free(describing->members);
    free(describing->files.items);
}

pconv_error *chain_links_settle(struct code_view *view, struct code_place place,
                                enum frame_state *state)
{
    if (*state != STATE_RECORD_SAVED)
        return NULL;
    uint16_t machine = view->code->files[place.file].machine;
    const struct symbol *symbol = recorded_code_symbol(view->code, place);
    /* On AArch64 nearly all code that saves the pair also uses it. On x86-64 the rules would say.
     */
    if (!symbol || strstr(symbol->name, ".cold")) {
        *state = machine == EM_AARCH64 ? STATE_FRAMED : STATE_FRAMELESS;
        return NULL;
    }
    size_t size = (size_t)MIN(place.address - symbol->start, LONGEST_PROLOGUE);
    const uint8_t *bytes;
    TRY(code_view_read(view, (struct code_place){symbol->start, place.file}, size, &bytes));
    *state = bytes && instructions_set_frame_pointer(machine, bytes, size) ? STATE_FRAMED
                                                                           : STATE_FRAMELESS;
    return NULL;
}

/*
 * AArch64's rules seldom say just where a frame begins and ends. GCC notes the restored registers
 * only when the stack pointer moves, and Clang 14 does not describe epilogues at all.
 */
static pconv_error *check_aarch64_frame(struct code_view *view, struct code_place place,
                                        enum frame_state *state)
{
    /* Near either end of the file's code, only one side can be read. */
    static const struct {
        size_t before, size;
    } spans[] = {
        {AARCH64_REACH, 2 * AARCH64_REACH}, {AARCH64_REACH, AARCH64_REACH}, {0, AARCH64_REACH}};
    const uint8_t *bytes = NULL;
    for (size_t i = 0; i < COUNT_OF(spans) && !bytes; i++) {
        struct code_place start = {place.address - spans[i].before, place.file};
        TRY(code_view_read(view, start, spans[i].size, &bytes));
        if (bytes && instructions_lie_outside_aarch64_frame(bytes, spans[i].size, spans[i].before))
            *state = STATE_FRAMELESS;
    }
    return NULL;
}

static pconv_error *describe_frame(struct code_view *view, const struct raw_frame *raw,
                                   struct code_place place, struct frame_use use,
                                   struct chain_link *link)
{
    static const uint8_t kinds[] = {
        [STATE_UNKNOWN] = LINK_WITHOUT_RULE, [STATE_FRAMED] = LINK_FRAMED,
        [STATE_FRAMELESS] = LINK_FRAMELESS,  [STATE_SIGNAL_RETURN] = LINK_SIGNAL_RETURN,
        [STATE_OUTERMOST] = LINK_OUTERMOST,
    };
    TRY(chain_links_settle(view, place, &use.state));
    if (view->code->files[place.file].machine == EM_AARCH64 && use.state == STATE_FRAMED &&
        !raw->is_return)
        TRY(check_aarch64_frame(view, place, &use.state));
    if (use.is_go && use.state == STATE_FRAMED && !raw->is_return) {
        const uint8_t *bytes;
        TRY(code_view_read(view, place, LONGEST_CALL, &bytes));
        if (bytes && instructions_change_go_frame(view->code->files[place.file].machine, bytes))
            use.state = STATE_FRAMELESS;
    }
    *link = (struct chain_link){.kind = kinds[use.state],
                                .is_go = use.is_go,
                                .saves_return_address = use.saves_return_address};
    return NULL;
}

/* In the order of addresses, so that one look-up serves all the frames that its answer covers. */
static pconv_error *describe_file(const struct describing *describing, uint32_t file)
{
    struct recorded_code *code = describing->code;
    member_list *members = &describing->members[file];
    TRY(recorded_code_load(code, file));
    TRY(vec_sort_by_key(members));
    SCOPED(code_view_deinit) struct code_view view = {code, .reads_ahead = true};
    struct frame_use use = {0};
    uint64_t asked = 0;
    VEC_EACH (member, members) {
        const struct raw_frame *raw = &code->capture->raw_frames.items[member->raw];
        if (vec_last(members) - member >= LOOK_AHEAD)
            __builtin_prefetch(&code->capture->raw_frames.items[member[LOOK_AHEAD].raw]);
        struct code_place place;
        if (!recorded_code_place(code, raw, &place))
            continue;
        if (place.address < asked || place.address >= use.end)
            use = rule_cache_describe(code->files[file].rules, asked = place.address);
        TRY(describe_frame(&view, raw, place, use, &describing->links[raw->frame]));
    }
    recorded_code_put_aside(code, file);
    return NULL;
}

static pconv_error *sort_out_frame(struct describing *describing, uint32_t id)
{
    const struct capture *capture = describing->code->capture;
    const struct raw_frame *raw = &capture->raw_frames.items[id];
    uint8_t *kind = &describing->links[raw->frame].kind;
    if (raw->side != SIDE_USER)
        return NULL;
    if (raw->jit != NO_ID || raw->region == NO_ID) {
        *kind = raw->jit != NO_ID ? LINK_GENERATED : LINK_UNMAPPED;
        return NULL;
    }
    const struct region *region = &capture->code.history.regions.items[raw->region];
    enum code_kind of_file = capture->code.history.files.files.items[region->file].kind;
    *kind = of_file == CODE_ANONYMOUS ? LINK_GENERATED : LINK_UNSEEN;
    if (of_file != CODE_ELF && of_file != CODE_VDSO)
        return NULL;
    member_list *members = &describing->members[region->file];
    if (!members->count)
        TRY(vec_push(&describing->files, region->file));
    return vec_push(members, (struct member){region_offset_of(region, raw_frame_target(raw)), id});
}

pconv_error *chain_links_describe(struct recorded_code *code, struct chain_link *links)
{
    struct capture *capture = code->capture;
    SCOPED(describing_deinit) struct describing describing = {.code = code, .links = links};
    TRY_ALLOC(describing.members =
                  calloc(capture->code.history.files.files.count + 1, sizeof *describing.members));
    for (uint32_t id = 0; id < capture->raw_frames.count; id++)
        TRY(sort_out_frame(&describing, id));
    VEC_EACH (file, &describing.files)
        TRY(describe_file(&describing, *file));
    return NULL;
}
