#include "lib/base/observer.h"

void observer_tell(const struct observer *observer, enum notice_level level, const char *format,
                   ...)
{
    if (!observer || !observer->notice)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = xvasprintf(format, arguments);
    va_end(arguments);
    observer->notice(observer->context, level, message);
}

void observer_progress(const struct observer *observer, const char *activity, uint64_t done,
                       uint64_t total)
{
    if (observer && observer->progress)
        observer->progress(observer->context, activity, done, total);
}
