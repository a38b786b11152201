/* Which rows of a table of labels to show when there is room for only some. */
#pragma once

#include "profile/query/labels.h"

/* The most rows of each kind, and at least `least`, with which all kinds fit in `height` rows. Each
 * kind also has a title, and a row that counts the rest. */
size_t label_choice_share(const struct label_table *table, size_t height, size_t least);

/* Marks as chosen up to `limit` rows with large figures, and near the top of their tree; a row
 * comes with those that it stands under. Returns how many are left out. */
size_t label_choice_make(const struct label_table *table, const struct label_section *section,
                         size_t limit);

/* As "Endpoints". Release with free(). */
char *label_choice_title(const struct label_section *section);

/* What goes before a row's name to show its place in the tree, in columns. */
int label_choice_indent(const struct label_row *row);
