#include "push/endpoint.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/environment.h"

/* The libcurl that a wheel carries knows only the place of the system that built it. */
static const char *const bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
    "/etc/pki/tls/certs/ca-bundle.crt",                  /* RHEL, Amazon Linux */
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
    "/etc/ssl/ca-bundle.pem",                            /* SUSE */
    "/etc/ssl/cert.pem",
};

static bool set_path(CURL *transfer, CURLoption option, struct setting path, struct error *error)
{
    if (path.value && access(path.value, R_OK) != 0)
        return error_set(error, "cannot read %s, which %s names: %m", path.value, path.origin);
    char *absolute = path.value ? settings_absolute_path(path.value) : NULL;
    curl_easy_setopt(transfer, option, absolute);
    free(absolute);
    return true;
}

static bool find_certificates(CURL *transfer, struct error *error)
{
    struct setting file = settings_variable("SSL_CERT_FILE");
    struct setting folder = settings_variable("SSL_CERT_DIR");
    for (size_t i = 0; !file.value && i < COUNT_OF(bundles); i++)
        if (access(bundles[i], R_OK) == 0)
            file.value = bundles[i];
    if (!file.value && !folder.value)
        return error_set(error, "this system has no certificates to verify https with; install "
                                "ca-certificates, or set SSL_CERT_FILE");
    /* It may be a list of folders, and OpenSSL passes over those that are missing. */
    curl_easy_setopt(transfer, CURLOPT_CAPATH, folder.value);
    return set_path(transfer, CURLOPT_CAINFO, file, error);
}

/* NULL if it has none. */
static char *part_of(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    curl_url_get(url, part, &text, 0);
    char *copy = text ? alloc_text(span_of(text)) : NULL;
    curl_free(text);
    return copy;
}

static void extend_path(CURLU *url, const char *ending)
{
    char *path = part_of(url, CURLUPART_PATH);
    struct span base = span_of(path ?: "");
    while (span_ends_with(base, "/"))
        base.size--;
    char *whole = alloc_format("%.*s%s", (int)base.size, (const char *)base.data,
                               span_ends_with(base, ending) ? "" : ending);
    curl_url_set(url, CURLUPART_PATH, whole, 0);
    free(whole);
    free(path);
}

/* libcurl would take "http:/host" and "http:///path" for URLs with a host. */
static bool starts_well(const char *text, const char *scheme)
{
    return strncasecmp(text, scheme, strlen(scheme)) == 0 && text[strlen(scheme)] != '/';
}

static bool parse(CURLU *url, struct setting given, struct error *error)
{
    if (!(starts_well(given.value, "http://") || starts_well(given.value, "https://")) ||
        curl_url_set(url, CURLUPART_URL, given.value, 0) != CURLUE_OK)
        return error_set(error, "bad URL for %s; give http://HOST:PORT or https://HOST:PORT",
                         given.origin);
    char *user = part_of(url, CURLUPART_USER), *password = part_of(url, CURLUPART_PASSWORD);
    bool has_credentials = user || password;
    free(user);
    free(password);
    return !has_credentials || error_set(error,
                                         "the URL for %s has a user or a password, which ps "
                                         "would show; use " ENV_PUSH_AUTH_FILE,
                                         given.origin);
}

bool endpoint_aim(CURL *transfer, struct setting given, const char *path, struct error *error)
{
    CURLU *url = curl_url();
    bool valid = parse(url, given, error) &&
                 (!starts_well(given.value, "https://") || find_certificates(transfer, error));
    if (valid) {
        extend_path(url, path);
        char *whole = part_of(url, CURLUPART_URL);
        curl_easy_setopt(transfer, CURLOPT_URL, whole);
        free(whole);
    }
    curl_url_cleanup(url);
    return valid;
}
