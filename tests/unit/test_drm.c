/* DRM's fdinfo, from a directory that is laid out as /proc/PID is. */
#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "os/linux/drm.h"

#define AMD "pos:\t0\ndrm-driver:\tamdgpu\ndrm-pdev:\t0000:03:00.0\n"
#define XE "pos:\t0\ndrm-driver:\txe\ndrm-pdev:\t0000:00:02.0\ndrm-client-id:\t1\n"
#define RENDER "/dev/dri/renderD128"

static char folder[] = "/tmp/pytop-drm-XXXXXX";
static struct drm drm;

static void enter(void)
{
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    cr_assert(!mkdir("fd", 0700) && !mkdir("fdinfo", 0700) && !mkdir("0000:03:00.0", 0700));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void leave(void)
{
    drm_free(&drm);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

TestSuite(drm, .init = enter, .fini = leave);

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void set_descriptor(int number, const char *target, const char *info)
{
    char path[32];
    snprintf(path, sizeof path, "fd/%d", number);
    unlink(path);
    cr_assert_eq(symlink(target, path), 0);
    snprintf(path, sizeof path, "fdinfo/%d", number);
    write_file(path, info);
}

static struct record_gpu poll_at(int second)
{
    drm_poll(&drm, folder, folder, second * NS_PER_S);
    cr_assert_eq(drm.devices.count, 1);
    return drm_reading(&drm, 0);
}

Test(drm, clients_add_up_once_each_and_the_busiest_engine_counts)
{
    const char *first = AMD "drm-client-id:\t7\ndrm-engine-gfx:\t9000000000 ns\n"
                            "drm-engine-compute:\t0 ns\ndrm-memory-vram:\t2048 KiB\n";
    set_descriptor(3, RENDER, first);
    set_descriptor(5, RENDER, AMD "drm-client-id:\t8\ndrm-engine-compute:\t0 ns\n");
    set_descriptor(6, "/etc/hosts", XE);
    struct record_gpu reading = poll_at(10);
    cr_expect_eq(reading.flags, GPU_PRESENT | GPU_IN_USE | GPU_HAS_OWN_BYTES);
    cr_expect(span_equal(reading.name, span_of("amdgpu 0000:03:00.0")));

    const char *second = AMD "drm-client-id:\t7\ndrm-engine-gfx:\t9200000000 ns\n"
                             "drm-engine-compute:\t600000000 ns\ndrm-memory-vram:\t2048 KiB\n";
    set_descriptor(3, RENDER, second);
    set_descriptor(4, RENDER, second);
    set_descriptor(5, RENDER, AMD "drm-client-id:\t8\ndrm-engine-compute:\t400000000 ns\n");
    reading = poll_at(12);
    cr_expect_eq(reading.own_busy_percent, 50);
    cr_expect_eq(reading.own_bytes, 2 << 20);
}

Test(drm, cycles_are_shared_among_an_engines_instances)
{
    set_descriptor(3, RENDER, XE "drm-cycles-ccs:\t100\ndrm-total-cycles-ccs:\t1000\n");
    poll_at(1);
    set_descriptor(3, RENDER,
                   XE "drm-total-vram0:\t9 MiB\ndrm-resident-vram0:\t3 MiB\ndrm-resident-gtt:\t5\n"
                      "drm-memory-vram:\t3 MiB\ndrm-cycles-ccs:\t1300\n"
                      "drm-total-cycles-ccs:\t2000\ndrm-engine-capacity-ccs:\t4\n");
    struct record_gpu reading = poll_at(2);
    cr_expect_eq(reading.own_busy_percent, 30);
    cr_expect_eq(reading.own_bytes, (3 << 20) + 5);
}

Test(drm, a_counter_that_steps_back_is_not_counted_twice)
{
    const int counts_ms[] = {500, 200, 600}, percents[] = {0, 0, 10};
    for (int i = 0; i < 3; i++) {
        char *info = alloc_format(XE "drm-engine-render:\t%d000000 ns\n", counts_ms[i]);
        set_descriptor(3, RENDER, info);
        free(info);
        cr_expect_eq(poll_at(i + 1).own_busy_percent, (uint64_t)percents[i]);
    }
}

Test(drm, under_rocm_only_the_whole_device_is_known)
{
    set_descriptor(3, RENDER, AMD "drm-client-id:\t7\ndrm-engine-compute:\t0 ns\n");
    set_descriptor(4, "/dev/kfd", "pos:\t0\n");
    write_file("0000:03:00.0/gpu_busy_percent", "97\n");
    write_file("0000:03:00.0/mem_info_vram_used", "1000\n");
    write_file("0000:03:00.0/mem_info_vram_total", "4000\n");
    poll_at(1);
    struct record_gpu reading = poll_at(2);
    cr_expect_eq(reading.flags, GPU_PRESENT | GPU_IN_USE | GPU_HAS_BUSY | GPU_HAS_BYTES);
    cr_expect(reading.busy_percent == 97 && reading.used_bytes == 1000);
    cr_expect_eq(reading.total_bytes, 4000);
}

Test(drm, a_driver_without_counters_and_a_process_that_is_gone_give_nothing)
{
    set_descriptor(3, RENDER, "pos:\t0\ndrm-engine-");
    drm_poll(&drm, folder, folder, 1);
    cr_expect_eq(drm.devices.count, 0);
    drm_poll(&drm, "gone", folder, 2);
    cr_expect_eq(drm.devices.count, 0);
}
