#include "capture/binary.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/span.h"

static const struct {
    unsigned machine, bits;
    const char *name;
} architectures[] = {
    {EM_X86_64, 64, "x86_64"},   {EM_X86_64, 32, "x32"}, {EM_386, 32, "i386"},
    {EM_AARCH64, 64, "aarch64"}, {EM_ARM, 32, "arm"},    {EM_RISCV, 64, "riscv64"},
    {EM_PPC64, 64, "ppc64"},     {EM_S390, 64, "s390x"},
};

static bool read_segments(Elf *elf, int fd, const GElf_Ehdr *header, struct binary *binary)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    for (int i = 0; i < header->e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(elf, i, &segment) ||
            (segment.p_filesz && segment.p_offset + segment.p_filesz > (size_t)status.st_size))
            return false;
        if (segment.p_type == PT_INTERP && segment.p_filesz < sizeof binary->loader &&
            pread(fd, binary->loader, segment.p_filesz, (off_t)segment.p_offset) < 0)
            return false;
    }
    return true;
}

bool binary_inspect(const char *path, struct binary *binary)
{
    memset(binary, 0, sizeof *binary);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    bool valid = elf && gelf_getehdr(elf, &header) && read_segments(elf, fd, &header, binary);
    if (valid) {
        binary->machine = header.e_machine;
        binary->bits = gelf_getclass(elf) == ELFCLASS64 ? 64 : 32;
        binary->shared_object = header.e_type == ET_DYN;
    }
    elf_end(elf);
    close(fd);
    return valid;
}

bool binary_same_architecture(const struct binary *a, const struct binary *b)
{
    return a->machine == b->machine && a->bits == b->bits;
}

const char *binary_architecture(const struct binary *binary)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].machine == binary->machine && architectures[i].bits == binary->bits)
            return architectures[i].name;
    return "an unknown architecture";
}
