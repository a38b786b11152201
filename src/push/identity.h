/* Whose profiles these are: the service, the host and the user's labels, under OpenTelemetry's
 * names. */
#pragma once

#include "push/pairs.h"
#include "push/series.h"
#include "push/settings.h"

#define KEY_SERVICE "service.name"
#define KEY_HOST "host.name"

struct identity {
    struct pairs attributes;
    /* The keys of samples' labels, for each of sent_kinds. */
    char *label_keys[SENT_KIND_COUNT];
};

/* `identity` must be zeroed. */
bool identity_read(struct identity *identity, struct settings settings, struct error *error);

/* With the service and the host, unless the user has named them. The service is then called after
 * the first program that the profile has, for good. Free the result. */
struct pairs identity_of_host(struct identity *identity, const struct profile *profile,
                              const char *host);
