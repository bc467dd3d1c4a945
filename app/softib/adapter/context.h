/* SPDX-License-Identifier: BSD-3-Clause */
/* An open verbs context and its objects. The adapter lock (engine.h) guards all of it. */
#ifndef SOFTIB_CONTEXT_H
#define SOFTIB_CONTEXT_H

#include <pthread.h>
#include <sys/queue.h>

#include <rdma/ib_user_verbs.h>

#include "common/lane.h"
#include "common/packet.h"
#include "files.h"

#define MAX_OBJECTS 65536
#define MAX_MESSAGE_SIZE (1U << 30)
#define MAX_READS_IN_FLIGHT 16

/* Fills what hardware leaves undefined, so that nobody comes to rely on zeros. */
#define JUNK 0xa5

struct object {
	enum object_type type;
	uint32_t handle;
	unsigned int users; /* objects that refer to it, and so keep it from being destroyed */
	uint64_t pinned_pages;
	const void *record; /* the doorbell record of a CQ, QP or SRQ */
	void *mapping; /* memory that is the adapter's own, and that the application maps */
	size_t mapping_size;
};

struct mr {
	struct object object;
	struct object *pd;
	uint32_t key;
	bool writable;
	bool relaxed;
	uint8_t *memory;
	uint64_t iova;
	uint64_t length;
};

/* Events that the application reads from a socket: asynchronous ones, or a completion channel's. */
struct event_queue {
	struct file file; /* its descriptor is -1 once the application has closed it */
	LIST_ENTRY(event_queue) link;
	struct context *context; /* NULL once that is closed */
	unsigned int users;
	int reader; /* a copy of the application's descriptor, for taking events back */
	int writer;
};

struct cq {
	struct object object;
	LIST_ENTRY(cq) link; /* if it has a channel */
	uint8_t *ring;
	uint32_t size;
	uint32_t entry_size;
	_Atomic __be32 *record;
	uint32_t produced;
	uint32_t head; /* on hfi1, the entry that is filled next */

	struct event_queue *channel;
	uint64_t user_handle;
	uint32_t events;
	uint32_t async_events;
	bool failed; /* it takes no more entries */
	uint32_t solicited_end; /* "produced" after the latest solicited or failed completion */
	bool armed;
	bool solicited_only;
	uint32_t armed_at;
	uint32_t arm_sequence; /* on mlx5, of the latest request */
};

/* Its counters count WQEBBs, or requests on hfi1, and: retired <= executed <= rung <= the doorbell
 * record. */
struct send_queue {
	uint8_t *ring;
	uint8_t *as_executed; /* a copy, to catch writes to WQEs that the adapter still owns */
	uint32_t size;
	uint32_t entry_size;
	struct cq *cq;
	uint16_t first_copy; /* the block at the start of `as_executed` */
	uint16_t retired;
	uint16_t executed;
	uint16_t rung;
	uint32_t psn;
	unsigned int unrung_passes;
	uint64_t unrung_since;
};

/* How an RQ or SRQ has been keeping up with its packets. */
struct supply {
	bool flowing; /* the latest packet found a buffer */
	uint64_t empty_since;
};

/* On mlx5, a list through its ring. Of the counters: taken <= posted <= the record. */
struct srq {
	struct object object;
	LIST_ENTRY(srq) link;
	struct object *pd;
	uint8_t *ring;
	uint8_t *as_posted; /* a copy, to catch writes to entries that the adapter owns */
	bool *owned; /* from an entry's posting to its completion */
	uint32_t size;
	uint32_t entry_size;
	_Atomic __be32 *record;
	uint16_t posted, next_to_post;
	uint16_t taken, next_to_take;
	struct supply supply;
};

struct receive_queue {
	uint8_t *ring;
	uint32_t size;
	uint32_t entry_size;
	struct cq *cq;
	uint16_t consumed;
	struct supply supply;

	uint32_t embedded_limit; /* a message of up to this length goes into its completion */

	struct srq *shared; /* stands in for the ring */
	bool holds_entry; /* for the message that is arriving */
	uint16_t entry; /* its place, on mlx5 */
	void *held; /* a copy of it, on hfi1 */
	bool flushed; /* since the QP went to ERR */
};

/* What ibv_modify_qp() has told an RC QP, in its encodings. */
struct connection_settings {
	struct ib_uverbs_qp_dest path;
	uint32_t peer_qpn;
	uint32_t access;
	uint8_t mtu;
	uint8_t timeout;
	uint8_t retries;
	uint8_t rnr_retries;
	uint8_t rnr_timer;
	uint8_t reads_out, reads_in;
};

/* A WQE that has been fetched, or is the next to be, and the PSN of its first packet. */
struct send_position {
	uint16_t counter;
	uint32_t psn;
};

/* An RC QP's sending half. Its PSNs have 32 bits, and: unacknowledged <= sq.psn <= unsent. */
struct requester {
	struct send_position oldest; /* that is not yet acknowledged in full */
	struct send_position sending; /* which sq.psn is in */
	uint32_t unacknowledged;
	uint32_t unsent;
	uint8_t retries_used, rnr_retries_used;
	uint64_t timeout_at; /* or 0 */
	uint64_t resume_at; /* after an RNR NAK, or 0 */
};

/* An RC QP's receiving half. */
struct responder {
	uint32_t expected_psn;
	uint32_t messages;
	uint32_t received; /* bytes of the message that is arriving */
	bool established;
	bool awaits_resend; /* after a NAK, later packets are dropped in silence */
	bool owes_response; /* the port was busy */
	uint8_t syndrome;
	uint32_t responses;
};

struct qp {
	struct object object;
	TAILQ_ENTRY(qp) link;
	bool connected; /* RC, not UD */
	struct object *pd;
	struct object *uar; /* on mlx5, the page of its doorbell */
	unsigned int registers; /* the set of those on that page that it may ring */
	uint32_t qpn;
	uint32_t user_index;
	uint32_t create_flags;
	struct ib_uverbs_qp_cap capacities;
	enum ibv_qp_state state;
	uint64_t state_set_at; /* by ibv_modify_qp() */
	uint32_t qkey;
	uint16_t pkey_index;
	unsigned int attachments;
	_Atomic __be32 *record;
	struct send_queue sq;
	struct receive_queue rq;
	struct connection_settings settings;
	struct requester requester;
	struct responder responder;

	uint64_t user_handle;
	uint64_t events_due; /* a set of enum ibv_event_type */
	uint32_t events;
};

/* Lags behind the time by as long as packets wait in this context's lanes. */
struct arrival_clock {
	uint64_t now; /* all that arrived before this has been handled */
	uint64_t marked_at;
	uint64_t marked_senders;
	uint32_t marks[MAX_CLIENTS]; /* how many packets each had written by then */
};

/* The one packet that is leaving the port. It waits here while a receiver's lane is full. */
struct transmitter {
	uint8_t frame[MAX_FRAME];
	uint32_t frame_size;
	uint64_t waiting; /* the receivers that have yet to get it */
	uint64_t waiting_since;
	uint64_t packets; /* so far, with this one */
	/* Receivers that outlasted a lifetime get no more patience until they read on. */
	uint64_t stalled;
	uint64_t stalled_at[MAX_CLIENTS];
	uint64_t to_wake;
	struct lane lanes[MAX_CLIENTS];
	struct adapter *adapters[MAX_CLIENTS]; /* of the waiting receivers */
	int capture_fd;
	uint32_t capture_generation;
};

struct context {
	struct file file;
	LIST_ENTRY(context) link;
	const struct model *model;
	int channel;
	int subnet_fd;
	int mappings_fd; /* holds the mappings of its objects */
	bool devx;
	struct subnet *subnet;
	struct adapter *adapter;
	struct client *client;
	unsigned int client_index;

	struct object *objects[MAX_OBJECTS];
	uint32_t objects_end;
	uint32_t first_free_handle;
	uint8_t key_variant;
	struct qp *qps_by_number[MAX_QPS];
	TAILQ_HEAD(, qp) qps;
	unsigned int connected_qps;
	bool responses_owed; /* perhaps, by any of them */
	LIST_HEAD(, srq) srqs;
	LIST_HEAD(, cq) notifying_cqs;
	LIST_HEAD(, uar) uars;
	LIST_HEAD(, event_queue) event_queues;
	struct event_queue *async_events;

	struct transmitter transmitter;
	struct lane inbound[MAX_CLIENTS];
	struct arrival_clock arrival_clock;

	pthread_t thread;
	bool has_thread;
	_Atomic bool stop_thread;
};

/* Returns a zeroed object of the given size, or NULL. */
void *object_create(struct context *context, enum object_type type, size_t size);
void *object_find(const struct context *context, enum object_type type, uint64_t handle);
void object_destroy(struct context *context, struct object *object);

/* Finds an object that is to be destroyed. Returns 0, -EINVAL or -EBUSY. */
int object_find_unused(const struct context *context, enum object_type type, uint64_t handle,
		       struct object **object);

static inline struct qp *
qp_by_number(const struct context *context, uint32_t qpn)
{
	struct qp *qp = context->qps_by_number[qpn % MAX_QPS];

	return qp != NULL && qp->qpn == qpn ? qp : NULL;
}

/* Its adapter has been taken out. It does no more work, but keeps count of its objects. */
static inline bool
context_is_orphaned(const struct context *context)
{
	return context->client->orphaned;
}

/* The kernel's ABI carries the application's pointers as numbers. */
static inline void *
user_pointer(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

#endif
