#include "tui/save.h"

#include "report/format.h"
#include "report/replay.h"
#include "tui/screen.h"

#include <inttypes.h>
#include <stdio.h>

struct label save_subject(const struct screen *screen)
{
    struct label label = period_label(&screen->period, &screen->run, &screen->summary.basis);
    const struct process *process = profile_process(screen->profile, screen->query.process);
    /* "whole run" and "last 10 s" would be untrue of a screen that was paused long ago. */
    if (screen->period.held)
        label = period_range(&screen->run, &screen->summary.basis);
    size_t size = strlen(label.text);
    if (process)
        snprintf(label.text + size, sizeof label.text - size, " of %spid %" PRIu64,
                 screen->query.thread ? "a thread of " : "", process->pid);
    size = strlen(label.text);
    if (screen->query.label)
        snprintf(label.text + size, sizeof label.text - size, "%s one %s", process ? " and" : " of",
                 profile_label(screen->profile, screen->query.label).kind);
    return label;
}

/* What a file of this format has that the screen leaves out; or "". */
static const char *surplus(const struct screen *screen, const struct format *format)
{
    const struct query *query = &screen->query;
    if (format->streamed && (query->window != WINDOW_WHOLE_RUN || query->process || query->label))
        return ": a recording cannot hold only a part";
    return screen->filter.text[0] ? ", unfiltered" : "";
}

void save_screen(struct screen *screen, const char *path)
{
    struct report_options options = {
        .query = screen->query, .reduced = screen->reduced, .ascii = screen->theme.ascii};
    struct error error;
    const struct format *format = format_find(NULL, path, &error);
    if (format && format->streamed)
        replay_blur(screen->options->replay, screen->profile);
    bool saved = format && format_save(path, format, screen->profile, &options, &error);
    if (screen->options->replay)
        screen_refresh(screen);
    if (!saved) {
        screen_say(screen, STYLE_WARNING, "%s", error.message);
        return;
    }
    const char *note = surplus(screen, format);
    screen_say(screen, *note ? STYLE_WARNING : STYLE_GOOD, "Saved %s (%s%s)", path,
               format->streamed ? "whole run" : save_subject(screen).text, note);
}
