#include "push/pairs.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>

#define WHITE_SPACE " \t\r\n"

static struct pair *find(const struct pairs *pairs, const char *key)
{
    for (size_t i = 0; i < pairs->all.count; i++)
        if ((pairs->ignores_case ? strcasecmp : strcmp)(pairs->all.items[i].key, key) == 0)
            return &pairs->all.items[i];
    return NULL;
}

const char *pairs_find(const struct pairs *pairs, const char *key)
{
    const struct pair *pair = find(pairs, key);
    return pair ? pair->value : NULL;
}

void pairs_set(struct pairs *pairs, const char *key, const char *value)
{
    struct pair *pair = find(pairs, key);
    char *copy = alloc_text(span_of(value));
    if (pair) {
        free(pair->value);
        pair->value = copy;
    } else {
        ARRAY_PUSH(pairs->all, (struct pair){alloc_text(span_of(key)), copy});
    }
}

void pairs_set_all(struct pairs *pairs, const struct pairs *others)
{
    for (size_t i = 0; i < others->all.count; i++)
        pairs_set(pairs, others->all.items[i].key, others->all.items[i].value);
}

static bool is_white(uint8_t byte)
{
    return byte && strchr(WHITE_SPACE, byte);
}

char *pairs_trim(struct span text)
{
    while (text.size && is_white(text.data[text.size - 1]))
        text.size--;
    while (text.size && is_white(text.data[0]))
        text = (struct span){text.data + 1, text.size - 1};
    return alloc_text(text);
}

/* NULL if it hides a NUL. Release with curl_free(). */
static char *decode(const char *start, size_t size)
{
    char *trimmed = pairs_trim((struct span){(const uint8_t *)start, size});
    int length = 0;
    char *decoded = curl_easy_unescape(NULL, trimmed, 0, &length);
    free(trimmed);
    if (decoded && strlen(decoded) == (size_t)length)
        return decoded;
    curl_free(decoded);
    return NULL;
}

static bool read_item(struct pairs *pairs, const char *item, size_t size)
{
    const char *equals = memchr(item, '=', size);
    if (!equals)
        return strspn(item, WHITE_SPACE) >= size;
    char *key = decode(item, (size_t)(equals - item));
    char *value = decode(equals + 1, (size_t)(item + size - equals - 1));
    bool valid = key && *key && value;
    if (valid && *value)
        pairs_set(pairs, key, value);
    curl_free(key);
    curl_free(value);
    return valid;
}

bool pairs_read_variable(struct pairs *pairs, const char *variable, struct error *error)
{
    const char *rest = getenv(variable) ?: "";
    for (int number = 1; *rest; number++) {
        size_t size = strcspn(rest, ",");
        if (!read_item(pairs, rest, size))
            return error_set(error,
                             "item %d of %s is not KEY=VALUE; separate items with commas, and "
                             "write a comma in a value as %%2C",
                             number, variable);
        rest += size + (rest[size] == ',');
    }
    return true;
}

void pairs_free(struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->all.count; i++) {
        free(pairs->all.items[i].key);
        free(pairs->all.items[i].value);
    }
    free(pairs->all.items);
}
