#include "elf/binary.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "elf/elf_file.h"
#include "os/plain_io.h"

#ifdef __x86_64__
#define NATIVE_MACHINE EM_X86_64
#else
#define NATIVE_MACHINE EM_AARCH64
#endif

/* As the kernel allows. */
#define SCRIPT_DEPTH_MAX 5

static const struct {
    unsigned machine, bits;
    const char *name;
} architectures[] = {
    {EM_X86_64, 64, "x86_64"},   {EM_X86_64, 32, "x32"}, {EM_386, 32, "i386"},
    {EM_AARCH64, 64, "aarch64"}, {EM_ARM, 32, "arm"},    {EM_RISCV, 64, "riscv64"},
    {EM_PPC64, 64, "ppc64"},     {EM_S390, 64, "s390x"},
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool read_script(struct elf_file *file, struct binary *binary)
{
    char *line = binary->interpreter;
    elf_file_text(file, 0, line, BINARY_LINE_SIZE);
    if (!starts_with(line, "#!")) {
        line[0] = '\0';
        return false;
    }
    line[strcspn(line, "\n")] = '\0';
    const char *first = line + 2 + strspn(line + 2, " \t");
    memmove(line, first, strlen(first) + 1);
    char *end = line + strcspn(line, " \t"), *second = end + strspn(end, " \t");
    second[strcspn(second, " \t")] = *end = '\0';
    binary->argument_at = (unsigned)(second - line);
    return binary->is_script = line[0];
}

bool binary_is_sanitizer_runtime(struct span path)
{
    static const char *const runtimes[] = {"libasan.", "libtsan.", "liblsan.", "libhwasan.",
                                           "libclang_rt."};
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (memmem(path.data, path.size, runtimes[i], strlen(runtimes[i])))
            return true;
    return false;
}

static bool has_sanitizer(struct elf_file *file)
{
    for (size_t i = 0; i < file->needed_count; i++) {
        char name[16];
        elf_file_text(file, file->strings + file->needed[i], name, sizeof name);
        if (binary_is_sanitizer_runtime(span_of(name)))
            return true;
    }
    /* Clang links the runtime into the program. */
    return elf_file_exports(file, "__sanitizer_print_stack_trace");
}

static bool read_elf(struct elf_file *file, struct binary *binary)
{
    if (!elf_file_parse(file))
        return false;
    binary->machine = file->machine;
    binary->bits = file->bits;
    binary->shared_object = file->shared_object;
    if (file->loader)
        elf_file_text(file, file->loader, binary->interpreter, BINARY_LINE_SIZE);
    if (binary_is_native(binary)) {
        binary->exports_python = elf_file_exports(file, "Py_GetVersion");
        binary->sanitized = has_sanitizer(file);
        binary->glibc_needed = elf_file_glibc_needed(file);
        binary->glibc_defined = elf_file_glibc_defined(file);
    }
    return true;
}

bool binary_inspect(int directory, const char *path, struct binary *binary)
{
    struct elf_file file;
    memset(binary, 0, sizeof *binary);
    if (!elf_file_open(&file, directory, path))
        return false;
    bool known = read_script(&file, binary) || read_elf(&file, binary);
    elf_file_close(&file);
    return known;
}

static void keep_name(char name[BINARY_LINE_SIZE], const char *path)
{
    /* A path that is too long to keep is cut to its last part. */
    if (strlen(path) >= BINARY_LINE_SIZE)
        path = basename(path);
    size_t size = strnlen(path, BINARY_LINE_SIZE - 1);
    memcpy(name, path, size);
    name[size] = '\0';
}

bool binary_inspect_program(int directory, const char *path, struct binary *binary,
                            char name[BINARY_LINE_SIZE])
{
    if (!binary_inspect(directory, path, binary))
        return false;
    keep_name(name, path);
    for (int depth = 0; binary->is_script; depth++) {
        keep_name(name, binary->interpreter);
        if (depth == SCRIPT_DEPTH_MAX || !binary_inspect(AT_FDCWD, name, binary))
            return false;
    }
    return true;
}

bool binary_is_native(const struct binary *binary)
{
    return binary->machine == NATIVE_MACHINE && binary->bits == 64;
}

const char *binary_architecture(const struct binary *binary)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].machine == binary->machine && architectures[i].bits == binary->bits)
            return architectures[i].name;
    return "an unknown architecture";
}

bool binary_is_python(const struct binary *binary, const char *path)
{
    /* As python3.14t, but not python-language-server. */
    const char *name = basename(path);
    return binary->exports_python ||
           (starts_with(name, "python") && strchr("23", name[strlen("python")]));
}

bool binary_gains_privileges(const char *path)
{
    struct stat status;
    struct statvfs mount;
    /* First, since a seccomp filter brings this flag and may forbid the calls below. */
    if (os_confinement().has_no_new_privs || stat(path, &status) != 0)
        return false;
    bool marked = ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
                  ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
                  (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
    return marked && !(statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID));
}

static struct file_identity identify(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (struct file_identity){status.st_dev, status.st_ino}
                                    : (struct file_identity){0};
}

struct file_identity binary_own_loader(void)
{
    Dl_info loader;
    return dladdr((void *)getauxval(AT_BASE), &loader) ? identify(loader.dli_fname)
                                                       : (struct file_identity){0};
}

/* A libc is as new as its loader, and has every version that the program needs. */
__attribute__((noinline)) static enum binary_fit compare_glibc(const struct binary *program,
                                                               const char *agent)
{
    struct binary other;
    unsigned defined = program->glibc_defined;
    if (program->interpreter[0]) {
        /* Without its loader, it fails with or without the agent. */
        if (!binary_inspect(AT_FDCWD, program->interpreter, &other))
            return BINARY_FITS;
        defined = other.glibc_defined;
    }
    if (!defined)
        return BINARY_OTHER_LIBC;
    bool too_old = binary_inspect(AT_FDCWD, agent, &other) && other.glibc_needed > defined &&
                   other.glibc_needed > program->glibc_needed;
    return too_old ? BINARY_OLDER_GLIBC : BINARY_FITS;
}

enum binary_fit binary_fit(const struct binary *binary, const char *agent,
                           struct file_identity good_loader)
{
    /* glibc's loader can be run as a program, and then names no loader. */
    if (!binary->interpreter[0] && !binary->glibc_defined)
        return BINARY_STATIC;
    if (!binary_is_native(binary))
        return BINARY_OTHER_ARCHITECTURE;
    if (starts_with(basename(binary->interpreter), "ld-musl"))
        return BINARY_OTHER_LIBC;
    if (binary->sanitized)
        return BINARY_SANITIZED;
    struct file_identity loader = identify(binary->interpreter);
    if (loader.inode && loader.inode == good_loader.inode && loader.device == good_loader.device)
        return BINARY_FITS;
    return compare_glibc(binary, agent);
}
