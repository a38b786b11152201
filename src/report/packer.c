#include "report/packer.h"

#include <errno.h>

#include "base/number.h"
#include "profile/feed/put.h"

/* A block that is cut short is lost as a whole, so blocks are small. */
#define BLOCK_SIZE (16U << 10)
#define LEVEL 3

static void write_block(struct packer *packer, ZSTD_EndDirective directive)
{
    struct span plain = buffer_span(&packer->plain);
    plain.size = (size_t)number_min((int64_t)plain.size, BLOCK_SIZE);
    ZSTD_inBuffer in = {plain.data, plain.size, 0};
    packer->frame_bytes += plain.size;
    if (packer->frame_bytes >= RECORDING_FRAME_SIZE)
        directive = ZSTD_e_end;
    for (bool more = true; more && !packer->failure;) {
        uint8_t packed[16384];
        ZSTD_outBuffer out = {packed, sizeof packed, 0};
        size_t left = ZSTD_compressStream2(packer->zstd, &out, &in, directive);
        if (ZSTD_isError(left))
            packer->failure = ENOMEM;
        else if (fwrite(packed, 1, out.pos, packer->out) != out.pos)
            packer->failure = errno;
        packer->written_bytes += (int64_t)out.pos;
        more = left != 0;
    }
    if (directive == ZSTD_e_end)
        packer->frame_bytes = 0;
    buffer_consume(&packer->plain, plain.size);
}

static void catch_up(struct packer *packer, ZSTD_EndDirective last)
{
    for (bool done = false; !done && !packer->failure;) {
        done = encoder_write(packer->encoder, &packer->plain, BLOCK_SIZE);
        if (done && last == ZSTD_e_end)
            PUT(&packer->plain, RECORD_CONTROL, control, .kind = CONTROL_RECORDING_ENDS);
        while (buffer_span(&packer->plain).size >= BLOCK_SIZE)
            write_block(packer, ZSTD_e_flush);
    }
    write_block(packer, last);
    if (!packer->failure && fflush(packer->out) != 0)
        packer->failure = errno;
}

struct packer packer_begin(FILE *out, struct encoder *encoder, int64_t baseline_ns)
{
    struct packer packer = {.encoder = encoder, .zstd = ZSTD_createCCtx(), .out = out};
    if (!packer.zstd) {
        packer.failure = ENOMEM;
        return packer;
    }
    ZSTD_CCtx_setParameter(packer.zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(packer.zstd, ZSTD_c_checksumFlag, 1);
    /* With no room for more, the encoder gives only the HELLO. */
    encoder_write(encoder, &packer.plain, 0);
    PUT(&packer.plain, RECORD_CONTROL, control, .kind = CONTROL_RECORDING_BEGINS,
        .value = (uint64_t)baseline_ns);
    return packer;
}

void packer_catch_up(struct packer *packer)
{
    catch_up(packer, ZSTD_e_flush);
}

void packer_end(struct packer *packer, bool abandoned)
{
    if (!packer->failure && !abandoned) {
        encoder_flush(packer->encoder);
        catch_up(packer, ZSTD_e_end);
    }
    encoder_free(packer->encoder);
    ZSTD_freeCCtx(packer->zstd);
    buffer_free(&packer->plain);
}
