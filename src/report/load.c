#include "report/load.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "profile/model/model.h"
#include "report/json.h"
#include "report/recording_read.h"
#include "report/replay.h"

/* JSON is parsed into one tree, where a value takes up to 250 bytes however short its text is. A
 * real profile reaches the limit of size first. */
#define JSON_MAX_SIZE (256 << 20)
#define JSON_MAX_VALUES 16000000

#define QUOTED_SIZE 30

#define FOREIGN "not a pytop recording or JSON profile"
#define GZIP_CUT "the gzip file is cut short"
#define WAY_OUT "; record the run as .pytop, which has no such limit"

static struct span without_byte_order_mark(struct span text)
{
    size_t size = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return (struct span){text.data + size, text.size - size};
}

static size_t leading_space(struct span text)
{
    size_t size = 0;
    while (size < text.size && isspace(text.data[size]))
        size++;
    return size;
}

/* It quotes what stands in the way, which may be a program's own output or a Markdown fence. */
static bool check_start(struct span text, struct error *error)
{
    size_t start = leading_space(text), size = 0;
    if (start == text.size || text.data[start] == '{')
        return true;
    while (size < QUOTED_SIZE && start + size < text.size && isprint(text.data[start + size]))
        size++;
    return size < 2 ? error_set(error, FOREIGN)
                    : error_set(error, FOREIGN ": it starts with '%.*s'", (int)size,
                                (const char *)text.data + start);
}

/* Each value comes after one of three characters. Those in strings count too, and are few. */
static size_t count_values(struct span text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == ',' || text.data[i] == '{' || text.data[i] == '[';
    return count;
}

static bool parse_json(struct profile *profile, struct span text, struct error *error)
{
    struct span body = without_byte_order_mark(text);
    if (leading_space(body) == body.size)
        return error_set(error, "the file is empty");
    if (!check_start(body, error))
        return false;
    if (count_values(body) > JSON_MAX_VALUES)
        return error_set(error, "over the limit of %d million values for a JSON profile" WAY_OUT,
                         JSON_MAX_VALUES / 1000000);
    FILE *in = fmemopen((void *)body.data, body.size, "r");
    if (!in)
        return error_set(error, "%s", strerror(errno));
    bool valid = json_read_profile(profile, in, error);
    fclose(in);
    return valid;
}

/* As PowerShell's redirection writes it. */
static bool parse_utf16_json(struct profile *profile, struct span wide, struct error *error)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return error_set(error, "cannot read UTF-16: %s", strerror(errno));
    size_t room = 2 * wide.size;
    char *narrow = alloc_resize(NULL, room, 1), *from = (char *)wide.data, *to = narrow;
    bool valid =
        iconv(converter, &from, &wide.size, &to, &room) != (size_t)-1
            ? parse_json(profile, (struct span){(uint8_t *)narrow, (size_t)(to - narrow)}, error)
            : error_set(error, FOREIGN ", or one in UTF-16 that is damaged");
    iconv_close(converter);
    free(narrow);
    return valid;
}

/* All of it is read before any is parsed, so that too much is refused before that cost. */
static bool read_json(struct profile *profile, struct input_file *input, struct error *error)
{
    bool utf16 = buffer_span(&input->bytes).data[0] >= 0xfe;
    if (!utf16 && !check_start(without_byte_order_mark(buffer_span(&input->bytes)), error))
        return false;
    while (number_max(input->stored_size, (int64_t)buffer_span(&input->bytes).size) <=
           JSON_MAX_SIZE) {
        if (input->cut)
            return error_set(error, GZIP_CUT);
        if (input->ended)
            return (utf16 ? parse_utf16_json : parse_json)(profile, buffer_span(&input->bytes),
                                                           error);
        if (!input_file_read(input, error))
            return false;
    }
    return error_set(error, "too large: over the limit of %d MB%s for a JSON profile" WAY_OUT,
                     JSON_MAX_SIZE >> 20, gzdirect(input->file) ? "" : ", unpacked,");
}

static bool read_any(struct profile *profile, struct input_file *input, struct error *error)
{
    if (!input_file_read(input, error))
        return false;
    struct span start = buffer_span(&input->bytes);
    if (!start.size)
        return error_set(error, input->cut ? GZIP_CUT : "the file is empty");
    return recording_read_recognises(start.data[0]) ? recording_read(profile, input, error)
                                                    : read_json(profile, input, error);
}

static bool read_whole(struct profile *profile, const char *path, struct error *error)
{
    struct input_file input;
    bool loaded = input_file_open(&input, path, error) && read_any(profile, &input, error);
    input_file_close(&input);
    return loaded;
}

static bool read_part(struct profile *profile, const char *path, const char *from, const char *to,
                      struct error *error)
{
    struct replay *replay = replay_open(path, error);
    bool loaded = replay && replay_load(replay, profile, from, to, error);
    replay_free(replay);
    return loaded;
}

bool load_part(struct profile *profile, const char *path, const char *from, const char *to,
               struct error *error)
{
    struct stat status;
    struct error cause;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    bool loaded = is_folder || from || to ? read_part(profile, path, from, to, &cause)
                                          : read_whole(profile, path, &cause);
    profile->closed = true;
    return loaded || error_set(error, "cannot open %s: %s", path, cause.message);
}

bool load_profile(struct profile *profile, const char *path, struct error *error)
{
    return load_part(profile, path, NULL, NULL, error);
}
