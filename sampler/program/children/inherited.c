#include "sampler/program/children/inherited.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/preload_list.h"

#define SETTING_PREFIX "PYTOP_"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): MSan's own name. */
void __msan_init(void) __attribute__((weak));

static bool has_prefix(const char *entry, const char *prefix)
{
    return entry[0] == prefix[0] && strncmp(entry, prefix, strlen(prefix)) == 0;
}

char *const *environment_find(char *const *environment, const char *prefix)
{
    char *const *found = NULL;
    for (; environment && *environment; environment++)
        if (has_prefix(*environment, prefix))
            found = environment;
    return found;
}

/* NULL when there is no room. */
static char *keep(struct inherited *inherited, struct span text, size_t *used)
{
    if (text.size >= sizeof inherited->text - *used)
        return NULL;
    char *copy = memcpy(inherited->text + *used, text.data, text.size);
    copy[text.size] = '\0';
    *used += text.size + 1;
    return copy;
}

static void remember(struct inherited *inherited, char *const *entries)
{
    char *const *preload = environment_find(entries, PRELOAD_PREFIX);
    struct span agent = preload_list_agent(preload ? *preload + strlen(PRELOAD_PREFIX) : "");
    size_t used = 0, count = 0;
    inherited->agent = agent.size ? keep(inherited, agent, &used) : NULL;
    /* No agent reads the settings of pushing, and a child's clean environment must not gain the
     * credentials among them. */
    for (; entries && *entries && count < INHERITED_MAX_SETTINGS; entries++)
        if (has_prefix(*entries, SETTING_PREFIX) && !has_prefix(*entries, ENV_HIDDEN "=") &&
            !has_prefix(*entries, ENV_PUSH_PREFIX) &&
            (inherited->settings[count] = keep(inherited, span_of(*entries), &used)))
            count++;
    inherited->settings[count] = NULL;
}

void inherited_remember(struct inherited *inherited)
{
    remember(inherited, environ);
}

void inherited_replace(struct inherited *inherited, char *const *entries)
{
    remember(inherited, entries);
    inherited->hidden = true;
}

const char *inherited_setting(const struct inherited *inherited, const char *name)
{
    if (!inherited->hidden)
        return secure_getenv(name);
    size_t size = strlen(name);
    for (char *const *entry = inherited->settings; *entry; entry++)
        if (has_prefix(*entry, name) && (*entry)[size] == '=')
            return *entry + size + 1;
    return NULL;
}

/* Takes out the entries from `mark` to the LD_PRELOAD that ends them. */
static void hide(char **mark, bool is_kernels_array)
{
    char **end = mark;
    while (*end && has_prefix(*end, SETTING_PREFIX))
        end++;
    end += *end && has_prefix(*end, PRELOAD_PREFIX);
    if (!is_kernels_array) {
        while ((*mark++ = *end++))
            continue;
        return;
    }
    /* The array must end where it did, since Go and others find auxv by walking past it. */
    size_t count = (size_t)(end - mark);
    memmove(environ + count, environ, (size_t)(mark - environ) * sizeof *environ);
    for (; count; count--)
        *environ++ = "";
}

void inherited_begin(struct inherited *inherited, int count, char **words)
{
    int error = errno;
    char **mark = (char **)environment_find(environ, ENV_HIDDEN "=");
    inherited->loader = binary_own_loader();
    /* MemorySanitizer would take the bytes that are read from the file for uninitialised. */
    if (__msan_init)
        inherited->cannot_inspect = true;
    remember(inherited, mark ? mark : environ);
    inherited->hidden = mark && !getauxval(AT_SECURE);
    /* Another library's constructor may have called setenv, which makes a new array. */
    if (mark)
        hide(mark, environ == words + count + 1);
    errno = error;
}
