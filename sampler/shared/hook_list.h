/* Every function that the agent interposes. A row gives its name, the agent's hook and its group.
 *
 * All else follows from the rows: `real.name` (real.h); and the hook's prototype, the exported
 * symbol and the array that installs hooks at run time (hooks/table.h). To add a hook, add a row
 * and define its function in the file that is named above the row. real.h must see the name
 * declared. */
#pragma once

/* Those that are exported come first. */
enum hook_group {
    /* Exported, so that it serves every process that preloads the agent. */
    HOOK_EXPORTED,
    /* The same, and dlsym finds it even in libc itself. Python has no function for most of these,
     * so programs use ctypes.CDLL("libc.so.6"), which looks past a preloaded library. */
    HOOK_LOOKED_UP,
    /* Exported, but never passes a call on under this name, so `real.name` stays NULL. */
    HOOK_STANDALONE,
    /* Not exported. It serves only the interpreter's own calls, from when Python starts. */
    HOOK_INTERPRETER,
    /* Not exported. It serves all calls, from when the agent loads CUPTI. */
    HOOK_CUPTI,
    /* The same, from when CUDA has started and PyTorch is loaded. */
    HOOK_TORCH,
};

/* clang-format off */
/* hooks/copy.c */
#define COPY_HOOKS(X)                                                                              \
    X(memmove, hook_memmove, HOOK_EXPORTED)                                                        \
    X(memcpy, hook_memcpy, HOOK_STANDALONE)                                                        \
    X(__memmove_chk, hook_memmove_chk, HOOK_STANDALONE)                                            \
    X(__memcpy_chk, hook_memmove_chk, HOOK_STANDALONE)

/* hooks/heap.c */
#define HEAP_HOOKS(X)                                                                              \
    X(free, hook_free, HOOK_EXPORTED)                                                              \
    X(malloc, hook_malloc, HOOK_EXPORTED)                                                          \
    X(calloc, hook_calloc, HOOK_EXPORTED)                                                          \
    X(realloc, hook_realloc, HOOK_EXPORTED)                                                        \
    X(posix_memalign, hook_posix_memalign, HOOK_EXPORTED)                                          \
    X(aligned_alloc, hook_aligned_alloc, HOOK_EXPORTED)                                            \
    X(memalign, hook_memalign, HOOK_EXPORTED)                                                      \
    X(valloc, hook_valloc, HOOK_EXPORTED)                                                          \
    X(pvalloc, hook_pvalloc, HOOK_EXPORTED)

/* hooks/mapping.c */
#define MAPPING_HOOKS(X)                                                                           \
    X(mmap, hook_mmap, HOOK_EXPORTED)                                                              \
    X(mmap64, hook_mmap, HOOK_STANDALONE)                                                          \
    X(munmap, hook_munmap, HOOK_EXPORTED)                                                          \
    X(madvise, hook_madvise, HOOK_EXPORTED)                                                        \
    X(mremap, hook_mremap, HOOK_EXPORTED)

/* hooks/process.c */
#define PROCESS_HOOKS(X)                                                                           \
    X(setlocale, hook_setlocale, HOOK_EXPORTED)                                                    \
    X(fork, hook_fork, HOOK_EXPORTED)                                                              \
    X(forkpty, hook_forkpty, HOOK_EXPORTED)                                                        \
    X(daemon, hook_daemon, HOOK_EXPORTED)                                                          \
    X(_exit, hook_exit, HOOK_EXPORTED)                                                             \
    X(_Exit, hook_exit, HOOK_STANDALONE)

/* hooks/exec.c */
#define EXEC_HOOKS(X)                                                                              \
    X(execve, hook_execve, HOOK_EXPORTED)                                                          \
    X(execv, hook_execv, HOOK_EXPORTED)                                                            \
    X(execvp, hook_execvp, HOOK_EXPORTED)                                                          \
    X(execvpe, hook_execvpe, HOOK_EXPORTED)                                                        \
    X(fexecve, hook_fexecve, HOOK_EXPORTED)                                                        \
    X(execveat, hook_execveat, HOOK_STANDALONE)                                                    \
    X(execl, hook_execl, HOOK_STANDALONE)                                                          \
    X(execle, hook_execle, HOOK_STANDALONE)                                                        \
    X(execlp, hook_execlp, HOOK_STANDALONE)                                                        \
    X(posix_spawn, hook_posix_spawn, HOOK_EXPORTED)                                                \
    X(posix_spawnp, hook_posix_spawnp, HOOK_EXPORTED)                                              \
    X(system, hook_system, HOOK_EXPORTED)                                                          \
    X(popen, hook_popen, HOOK_EXPORTED)                                                            \
    X(__asan_default_options, hook_asan_options, HOOK_STANDALONE)

/* hooks/thread.c */
#define THREAD_HOOKS(X)                                                                            \
    X(pthread_create, hook_pthread_create, HOOK_EXPORTED)                                          \
    X(epoll_wait, hook_epoll_wait, HOOK_EXPORTED)                                                  \
    X(epoll_pwait, hook_epoll_pwait, HOOK_EXPORTED)

/* hooks/thread_count.c */
#define THREAD_COUNT_HOOKS(X)                                                                      \
    X(fopen, hook_fopen, HOOK_EXPORTED)                                                            \
    X(fopen64, hook_fopen64, HOOK_EXPORTED)

/* hooks/signal.c */
#define SIGNAL_HOOKS(X)                                                                            \
    X(sigaction, hook_sigaction, HOOK_EXPORTED)                                                    \
    X(signal, hook_signal, HOOK_EXPORTED)                                                          \
    X(pthread_sigmask, hook_pthread_sigmask, HOOK_EXPORTED)                                        \
    X(sigprocmask, hook_sigprocmask, HOOK_EXPORTED)                                                \
    X(sigaltstack, hook_sigaltstack, HOOK_EXPORTED)

/* hooks/sandbox.c */
#define SANDBOX_HOOKS(X)                                                                           \
    X(unshare, hook_unshare, HOOK_LOOKED_UP)                                                       \
    X(setns, hook_setns, HOOK_LOOKED_UP)                                                           \
    X(capset, hook_capset, HOOK_LOOKED_UP)                                                         \
    X(setfsuid, hook_setfsuid, HOOK_LOOKED_UP)                                                     \
    X(setfsgid, hook_setfsgid, HOOK_LOOKED_UP)                                                     \
    X(setuid, hook_setuid, HOOK_LOOKED_UP)                                                         \
    X(setgid, hook_setgid, HOOK_LOOKED_UP)                                                         \
    X(seteuid, hook_seteuid, HOOK_LOOKED_UP)                                                       \
    X(setegid, hook_setegid, HOOK_LOOKED_UP)                                                       \
    X(setreuid, hook_setreuid, HOOK_LOOKED_UP)                                                     \
    X(setregid, hook_setregid, HOOK_LOOKED_UP)                                                     \
    X(setresuid, hook_setresuid, HOOK_LOOKED_UP)                                                   \
    X(setresgid, hook_setresgid, HOOK_LOOKED_UP)                                                   \
    X(setgroups, hook_setgroups, HOOK_LOOKED_UP)                                                   \
    X(initgroups, hook_initgroups, HOOK_LOOKED_UP)                                                 \
    X(prctl, hook_prctl, HOOK_LOOKED_UP)                                                           \
    X(syscall, hook_syscall, HOOK_LOOKED_UP)

/* hooks/waits.c */
#define WAIT_HOOKS(X)                                                                              \
    X(pthread_cond_wait, hook_pthread_cond_wait, HOOK_INTERPRETER)                                 \
    X(pthread_cond_timedwait, hook_pthread_cond_timedwait, HOOK_INTERPRETER)                       \
    X(pthread_join, hook_pthread_join, HOOK_INTERPRETER)                                           \
    X(sem_wait, hook_sem_wait, HOOK_INTERPRETER)                                                   \
    X(sem_timedwait, hook_sem_timedwait, HOOK_INTERPRETER)                                         \
    X(sem_clockwait, hook_sem_clockwait, HOOK_INTERPRETER)                                         \
    X(clock_nanosleep, hook_clock_nanosleep, HOOK_INTERPRETER)                                     \
    X(pause, hook_pause, HOOK_INTERPRETER)                                                         \
    X(sigwait, hook_sigwait, HOOK_INTERPRETER)                                                     \
    X(select, hook_select, HOOK_INTERPRETER)

/* hooks/extension.c */
#define EXTENSION_HOOKS(X)                                                                         \
    X(dlsym, hook_dlsym, HOOK_INTERPRETER)

/* hooks/gpu.c */
#define DRIVER_HOOKS(X)                                                                            \
    X(InitializeInjection, hook_initialize_injection, HOOK_STANDALONE)

/* hooks/gpu.c */
#define CUPTI_HOOKS(X)                                                                             \
    X(cuptiSubscribe, hook_cupti_subscribe, HOOK_CUPTI)                                            \
    X(cuptiSubscribe_v2, hook_cupti_subscribe_v2, HOOK_CUPTI)                                      \
    X(cuptiActivityRegisterCallbacks, hook_cupti_register, HOOK_CUPTI)                             \
    X(cuptiActivityRegisterTimestampCallback, hook_cupti_register_clock, HOOK_CUPTI)               \
    X(cuptiActivityEnable, hook_cupti_enable, HOOK_CUPTI)

/* hooks/torch.c */
#define TORCH_HOOKS(X)                                                                             \
    X(_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE, hook_torch_block, HOOK_TORCH)         \
    X(_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE, hook_torch_failure, HOOK_TORCH)

/* The busiest come first, so that their `real` pointers share a cache line. */
#define HOOKS(X)                                                                                   \
    COPY_HOOKS(X) HEAP_HOOKS(X) MAPPING_HOOKS(X) PROCESS_HOOKS(X)                                  \
    EXEC_HOOKS(X) THREAD_HOOKS(X) THREAD_COUNT_HOOKS(X) SIGNAL_HOOKS(X)                            \
    SANDBOX_HOOKS(X) WAIT_HOOKS(X) EXTENSION_HOOKS(X) DRIVER_HOOKS(X) CUPTI_HOOKS(X)               \
    TORCH_HOOKS(X)
/* clang-format on */
