/* Recordings on disk, from which any stretch of time can be read: a folder's, or a single one. */
#pragma once

#include "base/calendar.h"
#include "profile/model/profile.h"

struct replay;

/* NULL on failure. These messages read well after "NAME: ". */
struct replay *replay_open(const char *path, struct error *error);

/* Fills a new profile. `from` and `to` are as calendar_find_part takes them. */
bool replay_load(struct replay *replay, struct profile *profile, const char *from, const char *to,
                 struct error *error);

/* Has the profile, which was loaded from the same recordings, answer for a window and for as long
 * before it in all the detail that is on disk. Until replay_blur, it answers for no other time. */
void replay_focus(struct replay *replay, struct profile *profile, int64_t from_ns, int64_t to_ns);
void replay_blur(struct replay *replay, struct profile *profile);

bool replay_is_focused(const struct replay *replay);

/* Call replay_blur first. The last three take NULL too. */
void replay_free(struct replay *replay);
