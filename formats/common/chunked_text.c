#include "formats/common/chunked_text.h"

#define CHUNK_SIZE ((uint64_t)2 << 20)

static pconv_error *decode(void *context, unsigned number, size_t chunk, struct batch *batch)
{
    const struct chunked_text *text = context;
    struct text_worker *worker = &text->workers[number];
    worker->end = (chunk + 1) * CHUNK_SIZE;
    TRY(line_reader_seek(&worker->lines, chunk * CHUNK_SIZE));
    return text->read_chunk(text->layout, worker, batch);
}

static pconv_error *collect_bad_lines(void *context, unsigned number, size_t chunk)
{
    (void)chunk;
    struct chunked_text *text = context;
    bad_lines_move(&text->bad, &text->workers[number].bad);
    return NULL;
}

pconv_error *chunked_text_read(struct chunked_text *text, pconv_builder *builder)
{
    unsigned lanes = parallel_lanes(settings_threads(builder->options));
    AUTO_FREE struct text_worker *workers = text->workers =
        aligned_alloc(_Alignof(struct text_worker), lanes * sizeof *workers);
    TRY_ALLOC(workers);
    for (unsigned i = 0; i < lanes; i++)
        workers[i] = (struct text_worker){{text->input}};
    struct decoding decoding = {tasks_for(text->input->size, CHUNK_SIZE),
                                text,
                                decode,
                                collect_bad_lines,
                                text->describe_frame,
                                text->describe_event};
    pconv_error *error = builder_decode(builder, &decoding);
    for (unsigned i = 0; i < lanes; i++) {
        line_reader_deinit(&workers[i].lines);
        for (size_t j = 0; j < COUNT_OF(workers->scratch); j++)
            free(workers[i].scratch[j].data);
    }
    TRY(error);
    return bad_lines_report(&text->bad, text->input, builder->feedback, text->expected);
}
