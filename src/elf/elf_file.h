/* Reads what the loader would read of an ELF file, through one small buffer. libelf cannot serve,
 * because this also runs in the agent.
 *
 * Context: anywhere. It makes only system calls that the loader makes too, so a seccomp filter
 * under which this process started allows them; and none is a cancellation point. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ELF_FILE_WINDOW_SIZE 1024

struct elf_file {
    int fd;
    bool owns_fd;
    uint64_t size, window_at, window_size;
    char window[ELF_FILE_WINDOW_SIZE];

    unsigned machine, bits;
    bool shared_object;
    /* Places in the file; 0 for what it lacks. Of a 32-bit file, only the first is found. */
    uint64_t loader, strings, symbols, hash, needs, definitions;
    /* The names of its first libraries, counted from `strings`. */
    uint32_t needed[16];
    size_t needed_count;
};

/* As binary_inspect takes them. Opens nothing but a regular file, which need not be ELF. */
bool elf_file_open(struct elf_file *file, int directory, const char *path);
void elf_file_close(struct elf_file *file);

/* Copies the text at `offset`, cut to fit and terminated. `capacity` is at most the window's. */
void elf_file_text(struct elf_file *file, uint64_t offset, char *text, size_t capacity);

/* False unless it is a whole ELF file. The functions below need this first. */
bool elf_file_parse(struct elf_file *file);

/* For a name of under 64 bytes. */
bool elf_file_exports(struct elf_file *file, const char *name);

/* The highest N of its GLIBC_2.N symbol versions, or 0. */
unsigned elf_file_glibc_needed(struct elf_file *file);
unsigned elf_file_glibc_defined(struct elf_file *file);
