/* Compresses with zstd, fast enough to do so while a program is being sampled. */
#pragma once

#include "base/text.h"

#include <zstd.h>

/* Appends the result. *packer starts as NULL, and is freed with ZSTD_freeCCtx. */
MUST_CHECK static inline pconv_error *packer_add(ZSTD_CCtx **packer, const void *bytes, size_t size,
                                                 ZSTD_EndDirective ending, struct text *packed)
{
    if (!*packer) {
        TRY_ALLOC(*packer = ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(*packer, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(*packer, ZSTD_c_checksumFlag, 1);
    }
    ZSTD_inBuffer input = {bytes, size};
    for (size_t pending = 1; input.pos < size || (pending && ending != ZSTD_e_continue);) {
        ZSTD_outBuffer output = {text_room(packed, ZSTD_CStreamOutSize()), ZSTD_CStreamOutSize()};
        TRY_ALLOC(output.dst);
        pending = ZSTD_compressStream2(*packer, &output, &input, ending);
        TRY_ALLOC(!ZSTD_isError(pending));
        packed->size += output.pos;
    }
    return NULL;
}
