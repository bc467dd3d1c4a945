/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A connected-mode peer on stock verbs, with just enough of a CM, built from Linux's own messages.
 * It runs on the node's second adapter, and shares no code with the driver.
 *
 * It has one UD queue pair, but accepts connections to any QPN, and so stands for many interfaces.
 */

#ifndef TEST_RC_HOST_H
#define TEST_RC_HOST_H

#include <stdbool.h>

#include <infiniband/verbs.h>

#include "rte_pmd_ipoib.h"

#define RC_HOST_MAX_CONNECTIONS 2048
#define RC_HOST_SENDS 32
#define RC_HOST_QPN_SLOTS 4096

enum rc_manner {
	RC_ACCEPT,
	RC_REFUSE,
	RC_IGNORE,
	RC_ONLY_RFC_PREFIX,
	RC_STALL, /* accepts, but posts no buffer */
};

struct rc_connection {
	struct ibv_qp *qp; /* NULL once it has ended */
	uint32_t interface; /* the UD QPN on our side */
	uint32_t local_id;
	uint32_t remote_id;
	uint32_t remote_qpn;
	uint32_t remote_size;
	uint16_t remote_lid;
	uint16_t refusal;
	bool is_up;
};

struct rc_packet {
	const uint8_t *bytes; /* valid until the next poll */
	uint32_t len;
	uint32_t interface; /* 0 for a datagram */
};

struct rc_host {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *send_cq;
	struct ibv_cq *receive_cq;
	struct ibv_srq *srq;
	struct ibv_srq *empty_srq;
	struct ibv_qp *ud;
	struct ibv_mr *mr;
	uint8_t *buffers;
	uint32_t buffer_len;
	uint32_t depth;
	int held_buffer;
	unsigned int sends;
	union ibv_gid gid;
	uint16_t lid;
	int umad;
	int agent;

	enum rc_manner manner;
	uint32_t receive_size; /* what it announces */
	bool withholds_rtu;
	unsigned int requests;
	unsigned int disconnects;
	uint32_t interfaces[RC_HOST_QPN_SLOTS]; /* by the connections' QPNs */
	unsigned int count;
	struct rc_connection connections[RC_HOST_MAX_CONNECTIONS];
};

/* With so many buffers, each for a message of `receive_size` bytes. */
struct rc_host *rc_host_open(uint32_t depth, uint32_t receive_size);
void rc_host_close(struct rc_host *host);
/* Interface 0 is the one with the UD queue pair. */
struct rte_pmd_ipoib_addr rc_host_addr(const struct rc_host *host, unsigned int interface);

/* Answers CM messages. Returns true, so that it can stand in a condition. */
bool rc_host_serve(struct rc_host *host);
bool rc_host_poll(struct rc_host *host, struct rc_packet *packet);

/* Returns once it is up, or has a refusal. `prefix` is the service ID's first byte. */
struct rc_connection *rc_host_connect(struct rc_host *host, unsigned int interface,
				      const struct rte_pmd_ipoib_info *to, uint8_t prefix);
/* Connects a queue pair in RESET, on the port with that LID, with no CM. */
struct rc_connection *rc_host_pair(struct rc_host *host, unsigned int interface, struct ibv_qp *qp,
				   uint16_t lid);
void rc_host_post(struct rc_host *host, struct rc_connection *connection, const void *bytes,
		  uint32_t len);
void rc_host_post_datagram(struct rc_host *host, const struct rte_pmd_ipoib_info *to,
			   const void *bytes, uint32_t len);
/* Waits for all that was posted. Returns whether it was all sent. */
bool rc_host_flush(struct rc_host *host);
/* Ends it with a DREQ, or without a word, as a crash would. */
void rc_host_disconnect(struct rc_host *host, struct rc_connection *connection);
void rc_host_kill(struct rc_connection *connection);
unsigned int rc_host_live(const struct rc_host *host);

#endif /* TEST_RC_HOST_H */
