/* Tells the collector of another process's threads. */
#pragma once

#include "outside/subject.h"

/* Names and states that have changed, and the event loops that are blocked. */
void thread_news_send(struct subject *subject, int64_t now_ns);

void thread_news_end_block(struct subject *subject, struct outside_thread *thread);
void thread_news_end(struct subject *subject, struct outside_thread *thread);
