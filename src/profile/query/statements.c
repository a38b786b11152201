#include "profile/query/statements.h"

static const struct source_text *source_of(struct statements *statements, uint32_t file_id)
{
    if (statements->file_id != file_id) {
        statements_free(statements);
        source_text_load(&statements->source, profile_source(statements->profile, file_id).text);
        statements->file_id = file_id;
    }
    return &statements->source;
}

const char *statements_line(struct statements *statements, uint32_t file_id, uint32_t number)
{
    return source_text_line(source_of(statements, file_id), number).text;
}

const char *statements_get(struct statements *statements, const struct place *place)
{
    return source_text_statement(source_of(statements, place->file_id), place->line).text;
}

void statements_free(struct statements *statements)
{
    source_text_free(&statements->source);
    *statements = (struct statements){.profile = statements->profile};
}
