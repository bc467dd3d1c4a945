/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One physical port, shared by the links on it: its verbs context, memory keys, management agents
 * and control thread.
 *
 * The lock guards all of control's state for the port. The thread holds it except while it sleeps,
 * and ethdev operations take it. Burst functions never do.
 */

#ifndef IPOIB_ADAPTER_H
#define IPOIB_ADAPTER_H

#include <infiniband/umad.h>

#include "control/cm.h"
#include "control/discovery.h"
#include "control/ib_port.h"
#include "control/leaves.h"
#include "control/sa_watch.h"
#include "shared/memory_keys.h"
#include "shared/waker.h"

#define IPOIB_GSI_QPN 1

/* Omni-Path's. The kernel keeps one that does not fit at the head of the queue, for ever. */
#define IPOIB_LONGEST_MAD 2048

union ipoib_mad_buffer {
	struct ib_user_mad header;
	uint8_t bytes[sizeof(struct ib_user_mad) + IPOIB_LONGEST_MAD];
};

/* Half of what a umad file can have. They take turns; see sa_agent.c. */
#define IPOIB_SA_AGENTS 16

struct ipoib_sa_agent {
	int id; /* -1 until it is needed */
	unsigned int open_sends; /* for which the kernel still awaits a reply */
};

struct ipoib_adapter {
	LIST_ENTRY(ipoib_adapter) entry;
	unsigned int users;
	char device[IBV_SYSFS_NAME_MAX];
	uint8_t port_number;
	bool is_mlx4;
	char name[IBV_SYSFS_NAME_MAX + sizeof(" port 255")];

	struct ibv_context *context;
	struct ibv_pd *pd;
	/* For control's own queue pairs; NULL if the adapter has no thread domains. */
	struct ibv_td *control_td;
	struct ibv_pd *control_pd;
	struct ibv_comp_channel *completions;
	int umad_fd;
	struct ipoib_sa_agent sa_agents[IPOIB_SA_AGENTS];
	unsigned int sa_agent_in_use;
	int cm_agent;
	unsigned int cm_users;

	pthread_mutex_t lock;
	pthread_cond_t round_done;
	pthread_t thread;
	bool has_thread;
	bool stopping;
	struct ipoib_waker waker;
	struct ipoib_timers timers;

	struct ipoib_ib_port port;
	bool failed; /* the device is gone, or no longer answers */
	bool port_has_news; /* which the links have yet to be told */
	bool must_read_port;
	uint64_t pkeys_trusted_until;
	struct ipoib_timer port_check;
	struct ipoib_sa_client sa;
	struct ipoib_sa_watch sa_watch;
	struct ipoib_leaves leaves;
	struct ipoib_cm cm;
	struct ipoib_counters *counters; /* where a secondary process can read them */
	LIST_HEAD(, ipoib_link) links;
	struct ipoib_memory_keys memory;
};

static inline bool
ipoib_adapter_is_active(const struct ipoib_adapter *adapter)
{
	return !adapter->failed && adapter->port.state == IBV_PORT_ACTIVE;
}

/* Opens the port, or shares it if it is open. Logs a failure. */
int ipoib_adapter_get(const struct ipoib_rdma_port *port, struct ipoib_adapter **adapter);
void ipoib_adapter_put(struct ipoib_adapter *adapter);

/* event_loop.c */
int ipoib_event_loop_start(struct ipoib_adapter *adapter);
void ipoib_event_loop_stop(struct ipoib_adapter *adapter);
void ipoib_adapter_lock(struct ipoib_adapter *adapter);
void ipoib_adapter_unlock(struct ipoib_adapter *adapter);
/* Reads the port again, and tells the links if it has changed. */
void ipoib_adapter_check_port(struct ipoib_adapter *adapter);
/* For changes that raise no event: the state short of active, and the subnet manager's LID. */
void ipoib_adapter_check_port_soon(struct ipoib_adapter *adapter);

/* sa_agent.c */
int ipoib_sa_agent_open(struct ipoib_adapter *adapter);
void ipoib_sa_agent_close(struct ipoib_adapter *adapter);
void ipoib_sa_agent_receive(struct ipoib_adapter *adapter, union ipoib_mad_buffer *buffer);

/* cm_agent.c: the CM class is held for as long as a link needs it. -EBUSY if it is taken. */
int ipoib_cm_agent_get(struct ipoib_adapter *adapter);
uint64_t ipoib_cm_agent_guid(const struct ipoib_adapter *adapter);
void ipoib_cm_agent_put(struct ipoib_adapter *adapter);
void ipoib_cm_agent_receive(struct ipoib_adapter *adapter, union ipoib_mad_buffer *buffer);

#endif /* IPOIB_ADAPTER_H */
