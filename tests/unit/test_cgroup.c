/* Control groups: the kernel's texts, and hierarchies laid out in a temporary directory. */
#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "os/linux/parse.h"

#define MOUNT_2(root, point)                                                                       \
    "35 24 0:30 " root " " point " rw,nosuid,nodev,noexec,relatime shared:9 - cgroup2 cgroup2 "    \
    "rw,nsdelegate,memory_recursiveprot"
#define MOUNT_1(root, controllers)                                                                 \
    "40 36 0:36 " root " /sys/fs/cgroup/" controllers " rw,relatime - cgroup cgroup "              \
    "rw," controllers
#define NO_LIMIT_1 "9223372036854771712\n"

Test(cgroup, the_hierarchy_with_memory_is_chosen)
{
    char path[PATH_MAX];
    bool is_version_2;
    cr_assert(parse_cgroup_path("0::/user.slice/a:b.scope\n", path, &is_version_2));
    cr_assert(is_version_2);
    cr_assert_str_eq(path, "/user.slice/a:b.scope");
    cr_assert(parse_cgroup_path("9:name=systemd:/\n4:cpu,memory:/docker/e3b2\n3:cpuset:/\n0::/\n",
                                path, &is_version_2));
    cr_assert_not(is_version_2);
    cr_assert_str_eq(path, "/docker/e3b2");
    cr_assert_not(parse_cgroup_path("2:name=memory:/\n1:cpu:/\n", path, &is_version_2));
    cr_assert_not(parse_cgroup_path("", path, &is_version_2));
}

Test(cgroup, its_directory_is_under_the_mount_that_shows_it)
{
    static const struct {
        bool is_version_2;
        const char *mount, *path, *directory;
    } cases[] = {
        {true, MOUNT_2("/", "/sys/fs/cgroup"), "/a/b", "/sys/fs/cgroup/a/b"},
        {true, MOUNT_2("/", "/sys/fs/cgroup"), "/", "/sys/fs/cgroup"},
        {true, MOUNT_2("/", "/my\\040groups"), "/a", "/my groups/a"},
        {true, MOUNT_2("/", "/sys/fs/cgroup"), "/../other", ""},
        {true, MOUNT_1("/", "memory"), "/a", ""},
        {false, MOUNT_1("/", "memory"), "/a", "/sys/fs/cgroup/memory/a"},
        {false, MOUNT_1("/docker/e3", "memory"), "/docker/e3", "/sys/fs/cgroup/memory"},
        {false, MOUNT_1("/docker/e3", "memory"), "/docker/e3b2", ""},
        {false, MOUNT_1("/", "cpu,cpuacct"), "/a", ""},
        {false, MOUNT_2("/", "/sys/fs/cgroup"), "/a", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct os_cgroup cgroup = {.is_version_2 = cases[i].is_version_2};
        cr_assert_eq(parse_cgroup_mount(cases[i].mount, cases[i].path, &cgroup),
                     cases[i].directory[0] != '\0', "case %zu", i);
        cr_assert_str_eq(cgroup.directory, cases[i].directory);
    }
}

static char root[] = "/tmp/pytop-cgroup-XXXXXX";

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static struct os_cgroup make_hierarchy(bool is_version_2)
{
    cr_assert(mkdtemp(root));
    struct os_cgroup cgroup = {.mount_size = strlen(root), .is_version_2 = is_version_2};
    snprintf(cgroup.directory, PATH_MAX, "%s/pod", root);
    cr_assert_eq(mkdir(cgroup.directory, 0700), 0);
    snprintf(cgroup.directory, PATH_MAX, "%s/pod/job", root);
    cr_assert_eq(mkdir(cgroup.directory, 0700), 0);
    return cgroup;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_hierarchy(void)
{
    nftw(root, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

Test(cgroup, version_2_has_the_lowest_limit_of_its_ancestors, .fini = remove_hierarchy)
{
    struct os_cgroup cgroup = make_hierarchy(true), holder;
    put("pod/job/memory.max", "max\n");
    cr_assert_eq(os_cgroup_limit(&cgroup, NULL), 0);
    put("pod/job/memory.max", "1073741824\n");
    put("pod/job/memory.current", "4096\n");
    put("pod/memory.max", "536870912\n");
    put("pod/memory.current", "8192\n");
    cr_assert_eq(os_cgroup_limit(&cgroup, &holder), 512 << 20);
    cr_assert_eq(os_cgroup_usage(&holder), 8192);
    cr_assert_eq(os_cgroup_usage(&cgroup), 4096);
    cr_assert_eq(os_cgroup_oom_kills(&cgroup), -1);
    put("pod/job/memory.events", "low 0\nhigh 0\nmax 37\noom 3\noom_kill 2\noom_group_kill 0\n");
    cr_assert_eq(os_cgroup_oom_kills(&cgroup), 2);
}

Test(cgroup, version_1_tells_of_a_limit_above_the_mount, .fini = remove_hierarchy)
{
    struct os_cgroup cgroup = make_hierarchy(false);
    put("pod/job/memory.limit_in_bytes", NO_LIMIT_1);
    put("memory.stat", "cache 0\nhierarchical_memory_limit " NO_LIMIT_1);
    cr_assert_eq(os_cgroup_limit(&cgroup, NULL), 0);
    put("memory.stat", "cache 0\nhierarchical_memory_limit 268435456\ntotal_cache 0\n");
    cr_assert_eq(os_cgroup_limit(&cgroup, NULL), 256 << 20);
    put("pod/job/memory.limit_in_bytes", "134217728\n");
    cr_assert_eq(os_cgroup_limit(&cgroup, NULL), 128 << 20);
    put("pod/job/memory.oom_control", "oom_kill_disable 1\nunder_oom 0\noom_kill 5\n");
    cr_assert_eq(os_cgroup_oom_kills(&cgroup), 5);
}

Test(cgroup, nothing_is_known_of_a_process_that_is_not_there)
{
    struct os_cgroup cgroup;
    cr_assert_not(os_cgroup_find(0, &cgroup));
    cr_assert_eq(os_cgroup_limit(&cgroup, NULL), 0);
    cr_assert_eq(os_cgroup_usage(&cgroup), 0);
    cr_assert_eq(os_cgroup_oom_kills(&cgroup), -1);
}

Test(cgroup, the_callers_own_holds_some_memory)
{
    struct os_cgroup cgroup;
    if (!os_cgroup_find(OS_SELF, &cgroup))
        cr_skip_test("no cgroup counts this process's memory");
    cr_assert_gt(os_cgroup_usage(&cgroup), 0);
}
