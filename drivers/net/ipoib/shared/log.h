/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIB_LOG_H
#define IPOIB_LOG_H

#include <stddef.h>

#include <rte_log.h>

extern int ipoib_logtype;

/* One line about `who`: a port's or an adapter's name. Never call it from a burst function. */
#define IPOIB_LOG(level, who, format, ...) \
	rte_log(RTE_LOG_##level, ipoib_logtype, "%s: " format "\n", who, ##__VA_ARGS__)

/* These report a step that has failed, and return the negative errno. */
int ipoib_log_failure(const char *who, const char *action, int error);
/* For an allocation from EAL's heap. */
int ipoib_log_heap_failure(const char *who, const char *action);
/*
 * Only for a verbs call that locks memory: it gives the cure where the limit on locked memory may
 * be the cause. `bytes` is 0 if the amount is not known.
 */
int ipoib_log_pinning_failure(const char *who, const char *action, size_t bytes, int error);

#endif /* IPOIB_LOG_H */
