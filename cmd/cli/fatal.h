/* Turning faults into messages. */
#pragma once

/* Makes closed pipes, file size limits and mapped files that shrink end in an error. */
void fatal_install(void);
