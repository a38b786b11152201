/* Has pytop stop or end as its program did, so that a shell sees no difference. */
#pragma once

/* Exits with the same code, or dies of the same signal. */
_Noreturn void imitate_end(int wait_status);

/* Takes a signal's default action now, even though it is blocked. */
void imitate_signal(int signal_number);
