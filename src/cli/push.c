#include "cli/push.h"

#include <stdlib.h>

#include "base/environment.h"

/* Only for --serve, or every pytop in a service's environment would push the same costs. */
static const char *variable(const struct options *options, const char *name)
{
    const char *value = options->mode == MODE_SERVE ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

bool push_is_wanted(const struct options *options)
{
    return options->push_pyroscope || options->push_otlp || variable(options, ENV_PUSH_PYROSCOPE) ||
           variable(options, ENV_PUSH_OTLP);
}

static void add_option(struct words *words, const char *name, const char *value)
{
    if (value) {
        ARRAY_PUSH(*words, name);
        ARRAY_PUSH(*words, value);
    }
}

struct pusher *push_start(const struct options *options, struct profile *profile,
                          struct error *error)
{
    error->message[0] = '\0';
    if (!push_is_wanted(options))
        return NULL;
    double interval_s = options->push_interval_s;
    const char *interval = interval_s == 0 ? variable(options, ENV_PUSH_INTERVAL) : NULL;
    if (interval &&
        !options_parse_number("--push-interval", ENV_PUSH_INTERVAL, interval, &interval_s, error))
        return NULL;
    struct words words = {0};
    if (options->mode == MODE_SERVE)
        ARRAY_PUSH(words, SERVE_OPTION);
    add_option(&words, "--push-pyroscope", options->push_pyroscope);
    add_option(&words, "--push-otlp", options->push_otlp);
    add_option(&words, "--service", options->service);
    for (size_t i = 0; i < options->push_labels.count; i++)
        add_option(&words, "--push-label", options->push_labels.items[i]);
    struct pusher *pusher =
        pusher_new(words.items, words.count,
                   (int64_t)(interval_s * NS_PER_S) ?: PUSHER_DEFAULT_INTERVAL_NS, profile, error);
    free(words.items);
    return pusher;
}
