#include "symbolize/sites.h"

#define SIDES 3

struct site {
    uint64_t offset;
    uint32_t region; /* the first that maps the same stretch of the file; or NO_ID */
    uint32_t inquiry;
};

/* The inquiries are about the files, then each side's unmapped addresses, then the JIT files. */
static struct site site_of(const struct capture *capture, const struct raw_frame *raw)
{
    bool is_generated = raw->jit != NO_ID;
    struct found_code code = {{raw->jit, raw->region}, is_generated ? NO_ID : raw->region};
    struct position position = code_map_position(&capture->code, code, raw_frame_target(raw));
    if (is_generated)
        return (struct site){position.offset, NO_ID, position.part + SIDES};
    if (raw->region == NO_ID)
        return (struct site){position.offset, NO_ID,
                             code_map_file_count(&capture->code) + raw->side};
    return (struct site){position.offset, capture->first_region[raw->region], position.part};
}

static void drop_empty_inquiries(struct sites *sites)
{
    size_t kept = 0;
    for (size_t i = 0; i < sites->inquiries.count; i++) {
        if (!sites->inquiries.items[i].questions.count)
            continue;
        sites->is_in_kernel[kept] = sites->is_in_kernel[i];
        sites->inquiries.items[kept++] = sites->inquiries.items[i];
    }
    sites->inquiries.count = kept;
}

/* Each raw frame has asked for itself. Those that ask the same become one site. */
static pconv_error *merge_questions(struct sites *sites, struct inquiry *inquiry)
{
    TRY(inquiry_sort(inquiry));
    struct question *questions = inquiry->questions.items;
    size_t kept = 0;
    for (size_t i = 0; i < inquiry->questions.count; i++) {
        struct question asked = questions[i];
        if (!kept || asked.offset != questions[kept - 1].offset ||
            asked.rank != questions[kept - 1].rank)
            questions[kept++] =
                (struct question){asked.offset, asked.rank, (uint32_t)sites->count++};
        sites->of_raw_frame[asked.asker] = questions[kept - 1].asker;
    }
    inquiry->questions.count = kept;
    return NULL;
}

pconv_error *sites_init(struct sites *sites, const struct capture *capture,
                        const struct raw_frame *raw_frames, size_t count)
{
    uint32_t files = code_map_file_count(&capture->code);
    for (uint32_t i = 0; i < code_map_part_count(&capture->code) + SIDES; i++) {
        uint32_t part = i < files ? i : i < files + SIDES ? NO_ID : i - SIDES;
        TRY(vec_push(&sites->inquiries, (struct inquiry){part}));
    }
    TRY_ALLOC(sites->is_in_kernel = calloc(sites->inquiries.count, sizeof *sites->is_in_kernel));
    TRY_ALLOC(sites->of_raw_frame = calloc(count + 1, sizeof *sites->of_raw_frame));
    for (uint32_t i = 0; i < count; i++) {
        struct site site = site_of(capture, &raw_frames[i]);
        sites->is_in_kernel[site.inquiry] |= raw_frames[i].side == SIDE_KERNEL;
        TRY(vec_push(&sites->inquiries.items[site.inquiry].questions,
                     (struct question){site.offset, site.region, i}));
    }
    drop_empty_inquiries(sites);
    VEC_EACH (inquiry, &sites->inquiries)
        TRY(merge_questions(sites, inquiry));
    return NULL;
}

void sites_deinit(struct sites *sites)
{
    VEC_EACH (inquiry, &sites->inquiries)
        free(inquiry->questions.items);
    free(sites->inquiries.items);
    free(sites->is_in_kernel);
    free(sites->of_raw_frame);
}
