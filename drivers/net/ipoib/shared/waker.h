/* SPDX-License-Identifier: BSD-3-Clause */

/* Lets lcores wake the control thread, with a system call only when it really sleeps. */

#ifndef IPOIB_WAKER_H
#define IPOIB_WAKER_H

#include <stdbool.h>
#include <sys/eventfd.h>

struct ipoib_waker {
	int fd;
	bool signalled;
};

static inline void
ipoib_wake(struct ipoib_waker *waker)
{
	/* Release: the work is queued before the flag that tells of it is set. */
	if (!__atomic_exchange_n(&waker->signalled, true, __ATOMIC_ACQ_REL))
		eventfd_write(waker->fd, 1);
}

/* The woken thread calls this before it looks for work. */
static inline void
ipoib_waker_reset(struct ipoib_waker *waker)
{
	eventfd_t count;

	eventfd_read(waker->fd, &count);
	/* Acquire: the flag is cleared before the queues are read. */
	(void)__atomic_exchange_n(&waker->signalled, false, __ATOMIC_ACQ_REL);
}

#endif /* IPOIB_WAKER_H */
