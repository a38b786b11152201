/* Notices each extension module as it is imported, for the hooks that patch one library. */
#include <dlfcn.h>

#include "sampler/hooks/arrow.h"
#include "sampler/hooks/greenlet.h"
#include "sampler/hooks/table.h"
#include "sampler/hooks/torch.h"
#include "sampler/shared/compiler.h"

/* The interpreter looks up PyInit_ between loading an extension and running it. Its own lookup
 * comes last, so that dlerror speaks of that one, and is a jump, since dlsym asks who called. */
MAKES_TAIL_CALL void *hook_dlsym(void *restrict handle, const char *restrict name)
{
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && strncmp(name, "PyInit_", 7) == 0) {
        arrow_see_extension(handle);
        greenlet_see_extension(handle, name);
        torch_look_for_library();
    }
    TAIL_CALL return real.dlsym(handle, name);
}
