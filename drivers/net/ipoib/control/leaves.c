/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>

#include "control/link.h"
#include "shared/log.h"

/* A port that is only being reconfigured keeps its groups, and they keep their LIDs. */
#define LINGER IPOIB_MS(1000)
/* A closing adapter waits while each second sees some leave through, but no longer than this. */
#define MOST_SECONDS_TO_FINISH 5

struct ipoib_leave {
	LIST_ENTRY(ipoib_leave) entry;
	struct ipoib_adapter *adapter;
	struct ipoib_sa_asker asker;
	struct ipoib_gid mgid;
	uint8_t join_state;
	struct ipoib_timer timer;
	struct ipoib_sa_query query;
};

int
ipoib_claims_open(const struct ipoib_adapter *adapter)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/ports/%u", adapter->context->device->ibdev_path,
		 adapter->port_number);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd >= 0 ? fd : ipoib_log_failure(adapter->name, "open its folder in sysfs", errno);
}

/* Processes of different versions must agree on the byte. */
static struct flock
lock_of(const struct ipoib_gid *mgid, bool send_only, short type)
{
	return (struct flock){
		.l_type = type,
		.l_whence = SEEK_SET,
		.l_start = (off_t)(rte_be_to_cpu_64(ipoib_mgid_key(mgid)) >> 8 << 1 | send_only),
		.l_len = 1,
	};
}

void
ipoib_claim(const struct ipoib_link *link, const struct ipoib_gid *mgid, bool send_only)
{
	struct flock lock = lock_of(mgid, send_only, F_RDLCK);

	fcntl(link->groups.claims_fd, F_OFD_SETLK, &lock);
}

void
ipoib_unclaim(const struct ipoib_link *link, const struct ipoib_gid *mgid, bool send_only)
{
	struct flock lock = lock_of(mgid, send_only, F_UNLCK);

	fcntl(link->groups.claims_fd, F_OFD_SETLK, &lock);
}

static bool
is_claimed(const struct ipoib_leave *leave)
{
	struct flock lock = lock_of(
		&leave->mgid, leave->join_state == IPOIB_JOIN_STATE(SEND_ONLY_NON_MEMBER), F_WRLCK);

	return fcntl(leave->adapter->leaves.claims_fd, F_OFD_GETLK, &lock) != 0 ||
	       lock.l_type != F_UNLCK;
}

static void
free_leave(struct ipoib_leave *leave)
{
	ipoib_timer_stop(&leave->timer);
	ipoib_sa_cancel(&leave->query);
	LIST_REMOVE(leave, entry);
	free(leave);
}

static void
encode(struct ipoib_sa_query *query, struct umad_sa_packet *mad)
{
	const struct ipoib_leave *leave = container_of(query, struct ipoib_leave, query);

	ipoib_sa_encode_leave(mad, &leave->asker, &leave->mgid, leave->join_state);
}

static void on_due(struct ipoib_timer *timer);

/* A refusal means that the membership is gone, or is no longer ours alone. */
static void
on_reply(struct ipoib_sa_query *query, const struct umad_sa_packet *reply)
{
	struct ipoib_leave *leave = container_of(query, struct ipoib_leave, query);

	if (reply != NULL)
		free_leave(leave);
	else
		ipoib_timer_start(&leave->adapter->timers, &leave->timer, LINGER, on_due);
}

static void
on_due(struct ipoib_timer *timer)
{
	static const struct ipoib_sa_query_ops ops = {.encode = encode, .done = on_reply};
	struct ipoib_leave *leave = container_of(timer, struct ipoib_leave, timer);
	struct ipoib_adapter *adapter = leave->adapter;

	/* The subnet manager ends the memberships of a port that has gone down. */
	if (!ipoib_adapter_is_active(adapter) || is_claimed(leave))
		free_leave(leave);
	else if (ipoib_sa_answers(&adapter->sa_watch))
		ipoib_sa_submit(&adapter->sa, &leave->query, &ops);
	else
		ipoib_timer_start(&adapter->timers, timer, LINGER, on_due);
}

static bool
is_same(const struct ipoib_leave *leave, const struct ipoib_gid *mgid, uint8_t join_state)
{
	return leave->join_state == join_state && ipoib_gid_equal(&leave->mgid, mgid);
}

void
ipoib_leave(const struct ipoib_link *link, const struct ipoib_gid *mgid, uint8_t join_state)
{
	struct ipoib_adapter *adapter = link->adapter;
	struct ipoib_leave *leave;

	if (!ipoib_adapter_is_active(adapter))
		return;
	LIST_FOREACH(leave, &adapter->leaves.all, entry)
		if (is_same(leave, mgid, join_state))
			break;
	if (leave == NULL) {
		leave = calloc(1, sizeof(*leave));
		if (leave == NULL)
			return;
		*leave = (struct ipoib_leave){
			.adapter = adapter, .mgid = *mgid, .join_state = join_state};
		LIST_INSERT_HEAD(&adapter->leaves.all, leave, entry);
	}
	leave->asker = link->asker;
	ipoib_sa_cancel(&leave->query);
	ipoib_timer_start(&adapter->timers, &leave->timer, LINGER, on_due);
}

static unsigned int
count_leaves(const struct ipoib_adapter *adapter)
{
	const struct ipoib_leave *leave;
	unsigned int count = 0;

	LIST_FOREACH(leave, &adapter->leaves.all, entry)
		count++;
	return count;
}

/* Returns whether any has ended within a second. */
static bool
await_leaves(struct ipoib_adapter *adapter)
{
	const unsigned int before = count_leaves(adapter);
	struct timespec deadline;
	int error = 0;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec++;
	while (!LIST_EMPTY(&adapter->leaves.all) && error == 0)
		error = pthread_cond_clockwait(&adapter->round_done, &adapter->lock,
					       CLOCK_MONOTONIC, &deadline);
	return count_leaves(adapter) < before;
}

void
ipoib_leaves_finish(struct ipoib_adapter *adapter)
{
	struct ipoib_leave *leave;
	struct ipoib_leave *next;

	ipoib_adapter_lock(adapter);
	LIST_FOREACH(leave, &adapter->leaves.all, entry)
		if (ipoib_timer_is_running(&leave->timer))
			ipoib_timer_start(&adapter->timers, &leave->timer, 0, on_due);
	ipoib_wake(&adapter->waker);
	for (int i = 0; i < MOST_SECONDS_TO_FINISH; i++)
		if (!ipoib_sa_answers(&adapter->sa_watch) || !await_leaves(adapter))
			break;
	for (leave = LIST_FIRST(&adapter->leaves.all); leave != NULL; leave = next) {
		next = LIST_NEXT(leave, entry);
		free_leave(leave);
	}
	ipoib_adapter_unlock(adapter);
}
