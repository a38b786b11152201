#include "report/input_file.h"

#include <errno.h>
#include <sys/stat.h>

bool input_file_open(struct input_file *input, const char *path, struct error *error)
{
    *input = (struct input_file){.file = gzopen(path, "re")};
    if (!input->file)
        return error_set(error, "%s", strerror(errno));
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        input->stored_size = status.st_size;
    return true;
}

void input_file_close(struct input_file *input)
{
    gzclose(input->file);
    buffer_free(&input->bytes);
}

bool input_file_read(struct input_file *input, struct error *error)
{
    int size =
        gzread(input->file, buffer_reserve(&input->bytes, INPUT_CHUNK_SIZE), INPUT_CHUNK_SIZE);
    int cause = errno, state;
    gzerror(input->file, &state);
    input->cut = state == Z_BUF_ERROR;
    if (state == Z_ERRNO)
        return error_set(error, "%s", strerror(cause));
    if (size < 0 || (state != Z_OK && !input->cut))
        return error_set(error, "damaged gzip file: %s", zError(state));
    buffer_commit(&input->bytes, (size_t)size);
    input->ended = (unsigned)size < INPUT_CHUNK_SIZE;
    return true;
}
