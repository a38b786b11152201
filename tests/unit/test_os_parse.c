/* Linux's text formats. The gVisor texts follow the format strings in its source. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "os/linux/parse.h"

#define STAT_AFTER_NAME                                                                            \
    " S 922 922 24212 0 -1 4194304 98 0 0 0 31 7 0 0 20 0 3 0 388049 3133440 382 "                 \
    "18446744073709551615 94531166175232 94531166195113 140727251942064 0 0 0 0 0 0 0 0 0 17 1 0 " \
    "0 0 0 0 94531166211120 94531166212736 94531201425408 140727251950009 140727251950079 "        \
    "140727251950079 140727251951595 0\n"

#define STATUS(user, blocks)                                                                       \
    "Name:\tUid:\t7\nState:\tS (sleeping)\nTgid:\t1651\nPid:\t1652\nPPid:\t922\n"                  \
    "Uid:\t1000\t1000\t1000\t" user "\nGid:\t100\t100\t100\t100\nGroups:\t \nNSpid:\t1652\t8\n"    \
    "CapEff:\t0000000000000000\nSeccomp:\t0\nvoluntary_ctxt_switches:\t" blocks "\n"               \
    "nonvoluntary_ctxt_switches:\t5\n"

Test(os_parse, stat_is_read_whatever_the_name)
{
    static const char *const names[] = {"python3", "", "Web Content", "a) R 1 (b", ")", "x\ny) Z"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char text[512];
        struct stat_fields fields;
        snprintf(text, sizeof text, "1651 (%s)" STAT_AFTER_NAME, names[i]);
        cr_assert(parse_stat(text, &fields));
        cr_assert_eq(fields.state, OS_SLEEPING);
        cr_assert_eq(parse_stat_number(&fields, STAT_PARENT), 922);
        cr_assert_eq(parse_stat_number(&fields, STAT_USER_TICKS), 31);
        cr_assert_eq(parse_stat_number(&fields, STAT_SYSTEM_TICKS), 7);
        cr_assert_eq(parse_stat_number(&fields, STAT_THREADS), 3);
        cr_assert_eq(parse_stat_number(&fields, STAT_START_TICKS), 388049);
        cr_assert_eq(parse_stat_number(&fields, STAT_RESIDENT_PAGES), 382);
        cr_assert_eq(parse_stat_number(&fields, STAT_STACK_START), 140727251942064);
    }
}

Test(os_parse, stat_that_is_short_gives_what_it_has)
{
    struct stat_fields fields;
    cr_assert(parse_stat("7 (python3) R 1 7 7 0 0 0 0 0 0 0 12 3 0 0 20 0 2 0 0 9437184 2304 "
                         "18446744073709551615 0 0 0 0 0 0 0 0 0 0 0 0 17 0 0 0 0 0 0 0 0 0 0 0 0 "
                         "0 0\n",
                         &fields));
    cr_assert_eq(fields.state, OS_RUNNING);
    cr_assert_eq(parse_stat_number(&fields, STAT_RESIDENT_PAGES), 2304);
    cr_assert(parse_stat("7 (python3) Z 1", &fields));
    cr_assert_eq(fields.state, OS_ENDED);
    cr_assert_eq(parse_stat_number(&fields, STAT_PARENT), 1);
    cr_assert_eq(parse_stat_number(&fields, STAT_STACK_START), 0);
    cr_assert(!parse_stat("", &fields) && !parse_stat("7 (pyth", &fields));
    cr_assert(!parse_stat("7 (python3)", &fields) && !parse_stat("7 (python3) ", &fields));
}

Test(os_parse, status_gives_the_last_number_of_exactly_that_line)
{
    const char *text = STATUS("1001", "40");
    cr_assert_eq(parse_status_number(text, "Uid"), 1001);
    cr_assert_eq(parse_status_number(text, "Pid"), 1652);
    cr_assert_eq(parse_status_number(text, "NSpid"), 8);
    cr_assert_eq(parse_status_number(text, "voluntary_ctxt_switches"), 40);
    cr_assert_eq(parse_status_number(text, "nonvoluntary_ctxt_switches"), 5);
    cr_assert_eq(parse_status_number(text, "NS"), -1);
    const char *gvisor = "Name:\tpython3\nState:\tR (running)\nTgid:\t7\nPid:\t7\nPPid:\t1\n";
    cr_assert_eq(parse_status_number(gvisor, "Tgid"), 7);
    cr_assert_eq(parse_status_number(gvisor, "NSpid"), -1);
    cr_assert_eq(parse_status_number("Name:\tx\nTgid:\t16", "Tgid"), -1, "a number may be cut");
}

Test(os_parse, rights_differ_by_user_but_not_by_counts)
{
    cr_assert_eq(parse_status_rights(STATUS("0", "1")), parse_status_rights(STATUS("0", "2")));
    cr_assert_neq(parse_status_rights(STATUS("0", "1")), parse_status_rights(STATUS("1", "1")));
    cr_assert_eq(parse_status_rights(""), 0);
}

Test(os_parse, mappings_keep_their_whole_path)
{
    struct os_mapping mapping;
    cr_assert(parse_mapping("7f9eaaf38000-7f9eab0b2000 r-xp 00026000 fe:01 1835021        "
                            "            /opt/my app (2)/libx.so (deleted)",
                            &mapping));
    cr_assert(mapping.start == 0x7f9eaaf38000 && mapping.end == 0x7f9eab0b2000 && mapping.is_code);
    cr_assert(mapping.offset == 0x26000 && mapping.inode == 1835021);
    cr_assert_str_eq(mapping.path, "/opt/my app (2)/libx.so (deleted)");
    cr_assert(parse_mapping("00400000-00421000 rw-p 00000000 00:00 0 ", &mapping));
    cr_assert(!mapping.is_code && !mapping.path[0]);
    cr_assert(!parse_mapping("", &mapping) && !parse_mapping("00400000-00421000 r", &mapping));
}

Test(os_parse, files_of_a_few_numbers)
{
    struct os_schedule schedule = parse_schedstat("81234567890 4500 12\n");
    cr_assert(schedule.cpu_ns == 81234567890 && schedule.runnable_ns == 4500);
    cr_assert(schedule.slices == 12 && parse_schedstat("").slices == 0);
    cr_assert_eq(parse_statm_resident_pages("765 426 398 5 0 123 0\n"), 426);
    cr_assert_eq(parse_loadavg_newest_pid("2.08 1.78 2.12 3/472 1651\n"), 1651);
    cr_assert_eq(parse_loadavg_newest_pid("0.00 0.00 0.00 0/0 0\n"), 0);
}

static struct os_wait wait_in(int call, const char *arguments)
{
    char text[256];
    snprintf(text, sizeof text, "%d %s 0x7ffd9ddcb808 0x7f9eab0b22ad\n", call, arguments);
    return parse_syscall(text);
}

Test(os_parse, calls_give_the_kind_of_wait)
{
    const char *on_lock = "0xa5b9c8 0x189 0x0 0x7ffd9ddcb8a0 0x0 0xffffffff";
    struct os_wait wait = wait_in(SYS_futex, on_lock);
    cr_assert_eq(wait.stack_pointer, 0x7ffd9ddcb808);
    cr_assert_eq(os_wait_kind(wait, 0xa5b000, 0x1000), THREAD_WAIT_GIL);
    cr_assert_eq(os_wait_kind(wait, 0xa5b000, 0x9c8), THREAD_WAIT_LOCK);
    cr_assert_eq(wait_in(SYS_restart_syscall, on_lock).lock, 0xa5b9c8);
    cr_assert_eq(wait_in(SYS_restart_syscall, "0x1 0x1 0x7ffd9ddcb8a0 0x0 0x0 0x0").state,
                 THREAD_WAIT_SLEEP);
    cr_assert_eq(wait_in(SYS_pselect6, "0x0 0x0 0x0 0x0 0x7ffd9ddcb8a0 0x0").state,
                 THREAD_WAIT_SLEEP);
    cr_assert_eq(wait_in(SYS_pselect6, "0x4 0x7ffd9ddcb900 0x0 0x0 0x0 0x0").state, THREAD_WAIT_IO);
    cr_assert_eq(parse_syscall("running\n").state, THREAD_RUNNING);
    cr_assert_eq(parse_syscall("-1 0x7ffd9ddcb808 0x7f9eab0b22ad\n").state, THREAD_WAIT_IO);
    cr_assert_eq(parse_wchan("futex_wait_queue"), THREAD_WAIT_LOCK);
    cr_assert_eq(parse_wchan("hrtimer_nanosleep"), THREAD_WAIT_SLEEP);
    cr_assert_eq(parse_wchan("0"), THREAD_WAIT_IO);
}

Test(os_parse, timers_are_safe_only_on_a_real_and_recent_kernel)
{
    cr_assert(parse_kernel("6.1.0-18-amd64", "#1 SMP PREEMPT_DYNAMIC").timers_are_safe);
    cr_assert(!parse_kernel("5.4.0-150-generic", "#167-Ubuntu SMP").timers_are_safe);
    struct os_kernel gvisor = parse_kernel("6.1.0", "#1 SMP Sun Jan 10 15:06:54 PST 2016");
    cr_assert(gvisor.is_gvisor && !gvisor.timers_are_safe);
}
