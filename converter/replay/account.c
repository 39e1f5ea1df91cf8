#include "converter/replay/account.h"

void replay_account_deinit(struct replay_account *account)
{
    vec_each (event, &account->events)
        free(event->name);
    vec_free(&account->events);
    vec_free(&account->total_of_event);
    stop_totals_deinit(&account->stops);
}
