#include "lib/base/error.h"

#include <stdlib.h>
#include <string.h>

struct error *error_new(enum error_kind kind, const char *format, ...)
{
    struct error *error = NEW(struct error);
    va_list arguments;
    va_start(arguments, format);
    error->kind = kind;
    error->message = xvasprintf(format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_system(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *what = xvasprintf(format, arguments);
    va_end(arguments);
    struct error *error = error_new(ERROR_SYSTEM, "%s: %s", what, strerror(code));
    error->system_code = code;
    return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *context = xvasprintf(format, arguments);
    va_end(arguments);
    AUTO_FREE char *cause = error->message;
    error->message = xasprintf("%s: %s", context, cause);
    return error;
}

struct error *error_hint(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    free(error->hint);
    error->hint = xvasprintf(format, arguments);
    va_end(arguments);
    return error;
}

void error_destroy(struct error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error->hint);
    free(error);
}
