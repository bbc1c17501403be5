#include "symbolize/sites.h"

#define SIDES 3

struct site {
    uint64_t offset;
    uint32_t region; /* the first that maps the same stretch of the file; or NO_ID */
    uint32_t inquiry;
};

typedef TABLE(struct site, inquiry) site_table;

static void site_table_deinit(site_table *table)
{
    table_deinit(table);
}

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
    SCOPED(site_table_deinit) site_table distinct = {0};
    TRY(table_reserve(&distinct, count));
    for (size_t i = 0; i < count; i++) {
        struct site site = site_of(capture, &raw_frames[i]);
        TRY(table_intern(&distinct, &site, &sites->of_raw_frame[i]));
        if (distinct.count == sites->count)
            continue;
        sites->is_in_kernel[site.inquiry] |= raw_frames[i].side == SIDE_KERNEL;
        TRY(vec_push(&sites->inquiries.items[site.inquiry].questions,
                     (struct question){site.offset, site.region, (uint32_t)sites->count++}));
    }
    drop_empty_inquiries(sites);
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
