#include "os/self.h"

#include "base/hash.h"
#include "os/linux/parse.h"
#include "os/linux/procfs.h"

struct descriptor_visit {
    int directory;
    os_number_visitor *visit;
    void *context;
};

static void take_descriptor(void *context, int fd)
{
    const struct descriptor_visit *caller = context;
    if (fd != caller->directory)
        caller->visit(caller->context, fd);
}

bool os_each_descriptor(pid_t tid, os_number_visitor *visit, void *context)
{
    struct descriptor_visit caller = {proc_open(OS_SELF, tid, "fd"), visit, context};
    return proc_each_number(caller.directory, take_descriptor, &caller);
}

uint64_t os_hash_rights(pid_t tid, struct os_kernel kernel)
{
    static const char *const links[] = {"ns/mnt", "ns/net",    "ns/uts",
                                        "ns/ipc", "ns/cgroup", "root"};
    char text[4096];
    proc_read(OS_SELF, tid, "status", text, sizeof text);
    uint64_t hash = parse_status_rights(text);
    /* gVisor's links differ even where the namespace is the same. */
    if (!hash || kernel.is_gvisor)
        return hash;
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        proc_link(OS_SELF, tid, links[i], text, sizeof text);
        hash = hash_word(hash + hash_span(span_of(text)));
    }
    /* The label of SELinux or AppArmor. */
    proc_read(OS_SELF, tid, "attr/current", text, sizeof text);
    return hash + hash_span(span_of(text));
}
