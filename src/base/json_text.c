#include "base/json_text.h"

#include <stdio.h>

#include "base/text.h"

json_t *json_from_bytes(struct span bytes)
{
    struct buffer valid = {0};
    while (bytes.size) {
        const uint8_t *start = bytes.data;
        if (text_decode(&bytes) == TEXT_REPLACEMENT && bytes.data == start + 1) {
            char escape[8];
            snprintf(escape, sizeof escape, "\\x%02x", *start);
            buffer_append(&valid, span_of(escape));
        } else {
            buffer_append(&valid, (struct span){start, (size_t)(bytes.data - start)});
        }
    }
    json_t *string = json_stringn((const char *)buffer_span(&valid).data, buffer_span(&valid).size);
    buffer_free(&valid);
    return string;
}
