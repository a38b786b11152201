/* Any bytes as a JSON profile, and then the report of what was accepted. */
#include <stdlib.h>

#include "report/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *in = size ? fmemopen((void *)data, size, "r") : NULL;
    if (!in)
        return 0;
    struct profile *profile = profile_new(NULL);
    struct error error;
    if (json_read_profile(profile, in, &error)) {
        struct report_options options = report_defaults(profile);
        FILE *out = fopen("/dev/null", "we");
        if (!out || !report_text(out, profile, &options))
            abort();
        fclose(out);
    }
    fclose(in);
    profile_free(profile);
    return 0;
}
