/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>

#include <rte_eal.h>
#include <rte_errno.h>

#include "shared/log.h"

RTE_LOG_REGISTER_DEFAULT(ipoib_logtype, NOTICE);

int
ipoib_log_failure(const char *who, const char *action, int error)
{
	if (error == 0)
		error = EIO;
	IPOIB_LOG(ERR, who, "cannot %s: %s%s", action, rte_strerror(error),
		  error == EMFILE ? ". Raise the limit with 'ulimit -n'" : "");
	return -error;
}

int
ipoib_log_heap_failure(const char *who, const char *action)
{
	IPOIB_LOG(ERR, who, "cannot %s: EAL's memory is used up. Give it more, with -m", action);
	return -ENOMEM;
}

int
ipoib_log_pinning_failure(const char *who, const char *action, size_t bytes, int error)
{
	char amount[40] = "";
	struct rlimit limit;

	if (error == 0)
		error = EIO;
	if (bytes != 0)
		snprintf(amount, sizeof(amount), " (%zu bytes)", bytes);
	/* The kernel says EPERM for a limit of zero, and ENOMEM for any other that is too low. */
	if ((error == ENOMEM || error == EPERM) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
	    limit.rlim_cur != RLIM_INFINITY)
		IPOIB_LOG(ERR, who,
			  "cannot %s%s: the locked-memory limit is %llu bytes. Raise it with "
			  "'ulimit -l unlimited', or LimitMEMLOCK=infinity in a systemd unit",
			  action, amount, (unsigned long long)limit.rlim_cur);
	else
		IPOIB_LOG(ERR, who, "cannot %s%s: %s", action, amount, rte_strerror(error));
	return -error;
}
