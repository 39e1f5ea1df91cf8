/* The sums of a view whose frames have been listed. For view.c. */
#pragma once

#include "converter/report/view.h"

void view_add_up(struct profile_view *view);
