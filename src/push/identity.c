#include "push/identity.h"

#include <limits.h>
#include <stdlib.h>

#include "base/environment.h"
#include "base/text.h"
#include "profile/model/scope.h"
#include "push/limits.h"

#define KEY_START "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
#define KEY_REST KEY_START "0123456789."
#define LABEL_OPTION "--push-label"
#define ATTRIBUTES_VARIABLE "OTEL_RESOURCE_ATTRIBUTES"

static bool is_text(const char *text, size_t limit)
{
    char *clean = text_clean(span_of(text));
    bool unchanged = strcmp(clean, text) == 0;
    free(clean);
    return unchanged && strlen(text) <= limit;
}

static bool check_text(const struct pair *pair, const char *origin, struct error *error)
{
    if (!is_text(pair->key, LIMIT_KEY_BYTES))
        return error_set(error, "bad key '%.40s' in %s; give one line of UTF-8, up to %d bytes",
                         pair->key, origin, LIMIT_KEY_BYTES);
    return is_text(pair->value, LIMIT_TEXT_BYTES) ||
           error_set(error, "bad value for '%.40s' in %s; give one line of UTF-8, up to %d bytes",
                     pair->key, origin, LIMIT_TEXT_BYTES);
}

/* The same rules for both protocols, so that a change of store changes no label. */
static bool check_label(const struct pair *label, const char *origin, struct error *error)
{
    const char *key = label->key;
    if (!strspn(key, KEY_START) || key[strspn(key, KEY_REST)] || strncmp(key, "__", 2) == 0)
        return error_set(error,
                         "bad key '%.40s' in %s; use letters, digits, _ and dots, and start with "
                         "a letter",
                         key, origin);
    if (strcmp(key, KEY_SERVICE) == 0 || strcmp(key, "service_name") == 0)
        return error_set(error, "%s cannot set %s; use --service or " ENV_SERVICE, origin, key);
    return check_text(label, origin, error);
}

static bool add_label(struct pairs *labels, const char *word, struct error *error)
{
    const char *equals = strchr(word, '=');
    if (!equals || !equals[1])
        return error_set(error, "bad value '%.60s' for " LABEL_OPTION "; give KEY=VALUE", word);
    char *key = alloc_text((struct span){(const uint8_t *)word, (size_t)(equals - word)});
    bool is_new = !pairs_find(labels, key) ||
                  error_set(error, LABEL_OPTION " has '%.40s' twice; leave one out", key);
    pairs_set(labels, key, equals + 1);
    free(key);
    return is_new;
}

static bool read_labels(struct pairs *attributes, struct settings settings, struct error *error)
{
    struct pairs labels = {0};
    struct setting first = settings_find(settings, LABEL_OPTION, ENV_PUSH_LABELS);
    bool valid = !first.value || strcmp(first.origin, LABEL_OPTION) == 0 ||
                 pairs_read_variable(&labels, first.origin, error);
    for (const char *word; valid && (word = settings_next(&settings, LABEL_OPTION));)
        valid = add_label(&labels, word, error);
    for (size_t i = 0; valid && i < labels.all.count; i++)
        valid = check_label(&labels.all.items[i], first.origin, error);
    pairs_set_all(attributes, &labels);
    pairs_free(&labels);
    return valid;
}

static bool read_service(struct pairs *attributes, struct settings settings, struct error *error)
{
    settings.takes_variables = true;
    struct setting service = settings_find(settings, "--service", ENV_SERVICE);
    if (!service.value)
        service = settings_variable("OTEL_SERVICE_NAME");
    if (!service.value)
        return true;
    char *name = pairs_trim(span_of(service.value));
    bool valid = (*name && is_text(name, LIMIT_TEXT_BYTES)) ||
                 error_set(error, "bad value for %s; give a name in UTF-8, up to %d bytes",
                           service.origin, LIMIT_TEXT_BYTES);
    pairs_set(attributes, KEY_SERVICE, name);
    free(name);
    return valid;
}

bool identity_read(struct identity *identity, struct settings settings, struct error *error)
{
    struct pairs *attributes = &identity->attributes;
    bool valid = pairs_read_variable(attributes, ATTRIBUTES_VARIABLE, error);
    for (size_t i = 0; valid && i < attributes->all.count; i++)
        valid = check_text(&attributes->all.items[i], ATTRIBUTES_VARIABLE, error);
    if (!valid || !read_labels(attributes, settings, error) ||
        !read_service(attributes, settings, error))
        return false;
    for (size_t i = 0; i < SENT_KIND_COUNT; i++) {
        const char *file = label_file(sent_kinds[i]);
        char *kind = alloc_format("%.*s", (int)strlen(file) - 2, file + 1);
        /* In Pyroscope, region=eu-west would hide every region of the program's. */
        identity->label_keys[i] =
            alloc_format("%s%s", pairs_find(attributes, kind) ? "pytop_" : "", kind);
        free(kind);
    }
    return true;
}

/* Its module or its script. Never the text of -c, which is source. */
static void name_service(struct pairs *attributes, const struct profile *profile)
{
    struct program program = {0};
    struct record_process first = {.command = span_of(""), .executable = span_of("")};
    if (profile_process_count(profile))
        first.command = profile_process_at(profile, 0)->command;
    scope_read_program(&program, &first, NULL);
    struct span name = span_of(program.module ?: program.path ? basename(program.path) : "");
    if (!program.module && span_ends_with(name, ".py"))
        name.size -= strlen(".py");
    name.size = name.size < NAME_MAX ? name.size : NAME_MAX;
    char *clean = text_clean(name.size ? name : span_of("python"));
    pairs_set(attributes, KEY_SERVICE, clean);
    free(clean);
    scope_free_program(&program);
}

struct pairs identity_of_host(struct identity *identity, const struct profile *profile,
                              const char *host)
{
    if (!pairs_find(&identity->attributes, KEY_SERVICE))
        name_service(&identity->attributes, profile);
    struct pairs attributes = {0};
    char *clean = text_clean(span_of(host));
    if (*clean)
        pairs_set(&attributes, KEY_HOST, clean);
    free(clean);
    pairs_set_all(&attributes, &identity->attributes);
    return attributes;
}
