/* The calling process: its descriptors and its threads' rights.
 *
 * Context: as os/process.h. */
#pragma once

#include "os/kernel.h"
#include "os/process.h"

/* Those of its thread `tid`, or with 0 of its first. False if they cannot be listed. */
bool os_each_descriptor(pid_t tid, os_number_visitor *visit, void *context);

/* Equal for threads with the same users, capabilities, filters, namespaces and security label. It
 * leaves out Landlock, which cannot be seen. 0 if unknown. */
uint64_t os_hash_rights(pid_t tid, struct os_kernel kernel);
