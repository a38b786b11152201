/* A static program runs no hook, so it can pass the agent on to a child that uses musl. The agent
 * must load there, and do nothing. Every file of the agent is compiled with this one, which makes
 * weak whatever musl lacks; only a process that is being profiled may call those. */
#pragma once

#pragma weak __chk_fail
#pragma weak dladdr1
#pragma weak mallinfo2

const char *gnu_get_libc_version(void) __attribute__((weak));

#define GLIBC_IS_PRESENT (gnu_get_libc_version != 0)
