/* Keeps the leak log up to date: judges each process's lines now and then, and once more when it
 * has ended. */
#pragma once

#include "profile/model/profile.h"

/* Does nothing unless a review is due. */
void leak_review(struct profile *profile);
