#include "sampler/program/gpu/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/span.h"

#define STEM "libcupti.so"
#define FIRST_YEAR 2000

static const char *const any_names[] = {STEM ".13", STEM ".12", STEM, NULL};

/* The program may load its own copy later, and the loader would then hand it the one that is loaded
 * here. So the nearer a copy is to the program, the more it is preferred. */
enum nearness {
    NOT_FOUND,
    BESIDE_RUNTIME,
    IN_PACKAGES,
    LOADED,
};

struct search {
    /* Ends with NULL. */
    const char *const *names;
    enum nearness nearness;
    char path[PATH_MAX];
};

static void consider(struct search *search, enum nearness nearness, const char *root, size_t size,
                     const char *folder)
{
    char path[PATH_MAX];
    for (size_t i = 0; search->nearness < nearness && search->names[i]; i++)
        if (snprintf(path, sizeof path, "%.*s/%s%s", (int)size, root, folder, search->names[i]) <
                PATH_MAX &&
            access(path, R_OK) == 0) {
            search->nearness = nearness;
            memcpy(search->path, path, sizeof path);
        }
}

static void consider_toolkit(struct search *search, const char *root, size_t size)
{
    static const char *const folders[] = {"", "lib64/", "lib/", "extras/CUPTI/lib64/",
                                          "../extras/CUPTI/lib64/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        consider(search, BESIDE_RUNTIME, root, size, folders[i]);
}

static int look_around(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    const char *path = module->dlpi_name, *slash = strrchr(path, '/');
    if (!slash)
        return 0;
    /* Wheels that bundle it put a hash before the suffix. */
    if (strncmp(slash, "/libcupti.", 10) == 0 || strncmp(slash, "/libcupti-", 10) == 0) {
        search->nearness = LOADED;
        snprintf(search->path, sizeof search->path, "%s", path);
        return 1;
    }
    const char *packages = strstr(path, "-packages/");
    if (packages) {
        size_t root_size = strchr(packages, '/') - path;
        consider(search, IN_PACKAGES, path, root_size, "nvidia/cu13/lib/");
        consider(search, IN_PACKAGES, path, root_size, "nvidia/cuda_cupti/lib/");
    }
    if (strncmp(slash, "/libcudart.", 11) == 0)
        consider_toolkit(search, path, slash - path);
    return 0;
}

static void *open_nearest(const char *const *names)
{
    struct search search = {names, NOT_FOUND, ""};
    dl_iterate_phdr(look_around, &search);
    void *library = search.nearness ? dlopen(search.path, RTLD_LAZY) : NULL;
    for (size_t i = 0; !library && names[i]; i++)
        library = dlopen(names[i], RTLD_LAZY);
    if (library)
        return library;
    const char *toolkit = getenv("CUDA_HOME");
    toolkit = toolkit ? toolkit : "/usr/local/cuda";
    search.nearness = NOT_FOUND;
    consider_toolkit(&search, toolkit, strlen(toolkit));
    return search.nearness ? dlopen(search.path, RTLD_LAZY) : NULL;
}

/* The number after ".so." in a file's name, or 0. */
static int major_of(const char *path)
{
    const char *suffix = strstr(basename(path), ".so.");
    int major = 0;
    for (const char *digit = suffix ? suffix + 4 : ""; *digit >= '0' && *digit <= '9'; digit++)
        major = major * 10 + (*digit - '0');
    return major;
}

/* The newest major version of CUDA that the driver supports, or -1. */
static int driver_major(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    driver_version_query *query = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    dlerror();
    int version;
    return query && query(&version) == DRIVER_OK ? version / 1000 : -1;
}

static int lower_to_runtime(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    int *major = context;
    const char *path = module->dlpi_name;
    if (strncmp(basename(path), "libcudart", 9) == 0 && major_of(path) && major_of(path) < *major)
        *major = major_of(path);
    return 0;
}

/* Several can be installed side by side, and only that of the program's own CUDA is sure to fit. */
static void *open_fitting(void)
{
    int major = driver_major();
    dl_iterate_phdr(lower_to_runtime, &major);
    char name[sizeof STEM + 16];
    snprintf(name, sizeof name, STEM ".%d", major);
    return open_nearest((const char *const[]){name, NULL}) ?: open_nearest(any_names);
}

bool library_load_cupti(struct cupti *cupti)
{
    void *library = open_fitting();
    bool whole = library;
#define FIND(name, parameters) whole = whole && (cupti->name = dlsym(library, #name));
    CUPTI_FUNCTIONS(FIND)
#undef FIND
    if (whole) {
        cupti->cuptiSubscribe_v2 = dlsym(library, "cuptiSubscribe_v2");
        cupti->cuptiActivityRegisterTimestampCallback =
            dlsym(library, "cuptiActivityRegisterTimestampCallback");
    }
    /* The program must not find the agent's failures there. */
    dlerror();
    return whole;
}

bool library_suits_driver(const struct cupti *cupti)
{
    int newest = driver_major();
    Dl_info file;
    if (newest < 0 || !dladdr(cupti->cuptiUnsubscribe, &file))
        return false;
    int major = major_of(file.dli_fname);
    /* A toolkit's own copy can be named after its year. */
    return major >= FIRST_YEAR || major <= newest;
}
