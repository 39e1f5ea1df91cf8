#include "lib/base/background.h"

#include <criterion/criterion.h>

static void *read_mask(void *mask)
{
    pthread_sigmask(SIG_BLOCK, NULL, mask);
    return NULL;
}

Test(background, another_thread_takes_faults_and_no_other_signal)
{
    sigset_t before, theirs, after;
    read_mask(&before);
    struct background background = {0};
    background_start(&background, read_mask, &theirs);
    background_wait(&background);
    read_mask(&after);
    cr_assert(sigismember(&theirs, SIGTERM) && sigismember(&theirs, SIGINT));
    cr_assert(!sigismember(&theirs, SIGBUS));
    cr_assert_eq(sigismember(&after, SIGTERM), sigismember(&before, SIGTERM));
}
