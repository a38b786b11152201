#include "tests/unit/rendering.h"

#include <stdlib.h>

char *render(struct profile *profile, const char *format, const struct report_options *options,
             size_t *size)
{
    struct report_options defaults = report_defaults(profile);
    struct error error;
    char *text = NULL;
    size_t ignored;
    FILE *out = open_memstream(&text, size ? size : &ignored);
    if (!out ||
        !format_find(format, "", &error)->write(out, profile, options ? options : &defaults))
        abort();
    fclose(out);
    return text;
}

char *render_figures(struct profile *profile, enum scope scope)
{
    char *whole = render(profile, "json", &(struct report_options){.query.scope = scope}, NULL);
    char *figures = alloc_format("%s", strstr(whole, "\"totals\""));
    free(whole);
    return figures;
}
