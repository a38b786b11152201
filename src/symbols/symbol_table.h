/* The functions of one ELF file, from its own symbols or from debug files on this machine. */
#pragma once

#include <stdint.h>

struct symbol_table;

/* Leaves `fd` open. A file without symbols gives an empty table. */
struct symbol_table *symbol_table_load(int fd);
void symbol_table_free(struct symbol_table *table);

/* The function that holds an address as the file numbers them, or NULL. The name lasts as long as
 * the table. */
const char *symbol_table_find(struct symbol_table *table, uint64_t address);
