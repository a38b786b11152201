#include "wire/varint.h"

size_t varint_size(uint64_t value)
{
    size_t size = 1;
    for (; value >= 0x80; value >>= 7)
        size++;
    return size;
}

uint8_t *varint_write(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

bool varint_read(struct span *input, uint64_t *value)
{
    uint64_t result = 0;
    for (size_t i = 0; i < input->size && i < VARINT_MAX_SIZE; i++) {
        uint8_t byte = input->data[i];
        if (i == VARINT_MAX_SIZE - 1 && byte > 1)
            return false;
        result |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            input->data += i + 1;
            input->size -= i + 1;
            *value = result;
            return true;
        }
    }
    return false;
}
