#include "push/credentials.h"

#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/environment.h"
#include "push/settings.h"

#define AUTHORIZATION "Authorization"
#define MAX_FILE_SIZE (16 << 10)
#define NAME_CHARACTERS                                                                            \
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"
#define UTF8_MARK "\xef\xbb\xbf"
/* A shorter word is no secret, and would be found in any message. */
#define LEAST_SECRET_SIZE 4

/* A line break would start a header of the value's own. */
static bool has_control(const char *text)
{
    for (; *text; text++)
        if (((uint8_t)*text < ' ' && *text != '\t') || *text == 0x7f)
            return true;
    return false;
}

static struct span without_prefix(struct span text, const char *prefix)
{
    size_t size = strlen(prefix);
    return text.size >= size && strncasecmp((const char *)text.data, prefix, size) == 0
               ? (struct span){text.data + size, text.size - size}
               : text;
}

static bool set_authorization(struct credentials *credentials, struct span text, const char *origin,
                              struct error *error)
{
    if (memchr(text.data, '\0', text.size))
        return error_set(error, "%s is UTF-16 or not text; save it as UTF-8", origin);
    char *value = pairs_trim(without_prefix(without_prefix(text, UTF8_MARK), AUTHORIZATION ":"));
    bool valid = *value && !has_control(value);
    if (valid)
        pairs_set(&credentials->headers, AUTHORIZATION, value);
    else
        error_set(error, "%s %s; give one line such as 'Bearer TOKEN'", origin,
                  *value ? "has several lines or a control character" : "is empty");
    free(value);
    return valid;
}

/* The path is left out of messages: it may be a token that was put in the wrong variable. */
static bool read_file(struct credentials *credentials, struct error *error)
{
    static const char origin[] = "the file of " ENV_PUSH_AUTH_FILE;
    uint8_t bytes[MAX_FILE_SIZE + 1];
    int fd = open(credentials->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? -1 : read(fd, bytes, sizeof bytes);
    if (size < 0)
        error_set(error, "cannot read %s: %m", origin);
    if (fd >= 0)
        close(fd);
    if (size > MAX_FILE_SIZE)
        return error_set(error, "%s is over %d KB; give only the header's value", origin,
                         MAX_FILE_SIZE >> 10);
    return size >= 0 &&
           set_authorization(credentials, (struct span){bytes, (size_t)size}, origin, error);
}

static bool read_headers(struct pairs *headers, const char *variable, struct error *error)
{
    if (!pairs_read_variable(headers, variable, error))
        return false;
    for (size_t i = 0; i < headers->all.count; i++) {
        const struct pair *header = &headers->all.items[i];
        if (header->key[strspn(header->key, NAME_CHARACTERS)])
            return error_set(error, "%s has a bad name for a header; give NAME=VALUE", variable);
        if (has_control(header->value))
            return error_set(error, "%s has a line break or a control character in a value",
                             variable);
    }
    return true;
}

bool credentials_read(struct credentials *credentials, const char *const *variables,
                      struct error *error)
{
    *credentials = (struct credentials){.headers.ignores_case = true};
    for (; *variables; variables++)
        if (!read_headers(&credentials->headers, *variables, error))
            return false;
    const char *file = settings_variable(ENV_PUSH_AUTH_FILE).value;
    const char *value = settings_variable(ENV_PUSH_AUTH).value;
    if (!file)
        return !value || set_authorization(credentials, span_of(value), ENV_PUSH_AUTH, error);
    credentials->file = settings_absolute_path(file);
    return read_file(credentials, error);
}

void credentials_refresh(struct credentials *credentials)
{
    struct error ignored;
    if (credentials->file)
        read_file(credentials, &ignored);
}

/* Word by word, since a store may quote a token without its scheme, which is no secret. */
void credentials_conceal(const struct credentials *credentials, char *text)
{
    size_t length = strlen(text);
    for (size_t i = 0; i < credentials->headers.all.count; i++) {
        const struct pair *header = &credentials->headers.all.items[i];
        const char *word = header->value;
        if (strcasecmp(header->key, AUTHORIZATION) == 0)
            word = strchr(word, ' ') ?: word;
        for (size_t size; *word; word += size + (word[size] == ' ')) {
            size = strcspn(word, " ");
            for (char *at; size >= LEAST_SECRET_SIZE && strspn(word, "*") < size &&
                           (at = memmem(text, length, word, size));)
                memset(at, '*', size);
        }
    }
}
