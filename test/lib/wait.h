/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_WAIT_H
#define TEST_WAIT_H

#include <time.h>
#include <unistd.h>

#include "check.h"

#define WAIT_SECONDS 30

/* Evaluates the condition until it holds. */
#define wait_until(condition)                                                   \
	do {                                                                    \
		const time_t give_up_ = time(NULL) + WAIT_SECONDS;              \
		while (!(condition)) {                                          \
			if (time(NULL) > give_up_) {                            \
				fail_msg("waited in vain for: %s", #condition); \
				abort();                                        \
			}                                                       \
			usleep(20);                                             \
		}                                                               \
	} while (0)

#endif /* TEST_WAIT_H */
