/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The other end of the wire: UD queue pairs on stock verbs, on the same port as the driver under
 * test. It shares no code with the driver.
 */

#ifndef TEST_VERBS_HOST_H
#define TEST_VERBS_HOST_H

#include <stdbool.h>

#include <infiniband/verbs.h>

#include "rte_pmd_ipoib.h"

#define VERBS_QKEY 0xb1b
#define VERBS_MAX_QPS 256
#define VERBS_MAX_POSTED 32
#define VERBS_SHARED_SENDS 1

struct verbs_packet {
	uint32_t len;
	uint32_t from_qpn;
	uint32_t to_qpn;
	bool has_grh;
	uint8_t grh[40];
	uint8_t bytes[4096];
};

struct verbs_host {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *send_cq;
	struct ibv_cq *receive_cq;
	struct ibv_srq *srq; /* NULL unless it is shared */
	struct ibv_mr *mr;
	struct verbs_packet *packets; /* one per posted receive, then those for sending */
	unsigned int depth;
	unsigned int buffers; /* for receiving */
	unsigned int qp_count;
	struct ibv_qp *qps[VERBS_MAX_QPS];
	union ibv_gid gid;
	uint16_t lid;
	uint16_t to_lid; /* where unicast goes; at first, to its own port */
	union ibv_gid mgid;
	uint16_t mlid;
	struct ibv_ah *ahs[VERBS_MAX_POSTED];
	unsigned int posted;
};

/* The device of that name, or the only one. */
struct ibv_context *verbs_open(const char *name, union ibv_gid *gid, uint16_t *lid);
/* Each queue pair has `depth` receives posted. */
struct verbs_host *verbs_host_open(unsigned int qp_count, unsigned int depth);
/* Light on the caches: all queue pairs share `depth` buffers, and each has VERBS_SHARED_SENDS. */
struct verbs_host *verbs_host_open_shared(const char *device, unsigned int qp_count,
					  unsigned int depth);
void verbs_host_close(struct verbs_host *host);
/* Brings a new UD queue pair to RTS in the default partition. */
void verbs_qp_activate(struct ibv_qp *qp);
/* Joins one group at the SA, creating it if need be, and attaches queue pair 0. */
void verbs_host_join_group(struct verbs_host *host, const uint8_t mgid[16]);
/* The same for the broadcast group. */
void verbs_host_join(struct verbs_host *host);
/* The port's JoinState in the SA's records, or 0. */
uint8_t verbs_host_join_state(const struct verbs_host *host, const uint8_t mgid[16]);
struct rte_pmd_ipoib_addr verbs_host_addr(const struct verbs_host *host, unsigned int qp);
struct ibv_ah *verbs_host_ah(const struct verbs_host *host, struct ibv_pd *pd, bool to_group,
			     uint8_t rate);

/* To a QPN, or to the group with 0xffffff. */
void verbs_host_post(struct verbs_host *host, unsigned int qp, uint32_t to_qpn, const void *bytes,
		     uint32_t len);
/* Waits until all that was posted has been sent. */
void verbs_host_flush(struct verbs_host *host);
/* Both of these. */
void verbs_host_send(struct verbs_host *host, unsigned int qp, uint32_t to_qpn, const void *bytes,
		     uint32_t len);
bool verbs_host_poll(struct verbs_host *host, struct verbs_packet *packet);

#endif /* TEST_VERBS_HOST_H */
