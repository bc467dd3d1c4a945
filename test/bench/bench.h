/* SPDX-License-Identifier: BSD-3-Clause */

/* A benchmark case: something that receives a burst into mbufs, and sends it on. */

#ifndef BENCH_H
#define BENCH_H

#include "port.h"
#include "rc_host.h"
#include "verbs_host.h"

#define BURST 32
#define MAX_BURST 64
#define DESTINATIONS 250
#define DESCRIPTORS 256
/* Packets between two runs of the emulator: as many as a receive queue surely has posted. */
#define MAX_TURN (DESCRIPTORS - BURST)
/* A frame of 64 bytes is a datagram of 54. */
#define DATAGRAM_LEN 54
#define LONGEST 65524

struct rig;

struct rig_ops {
	/* Returns once the rig can send to each destination. */
	void (*open)(struct rig *rig);
	void (*close)(struct rig *rig);
	/* The two that are measured. Callgrind finds them by the prefix "counted_". */
	uint16_t (*receive)(struct rig *rig, struct rte_mbuf **pkts, uint16_t count);
	uint16_t (*send)(struct rig *rig, struct rte_mbuf **pkts, uint16_t count);
	/* The application's part, which is not: it checks the sender and sets the destination. */
	void (*address)(struct rig *rig, struct rte_mbuf *m, unsigned int from, unsigned int to);
};

/* A port, or its equal on stock verbs, and the far end that it talks to. */
struct rig {
	const struct rig_ops *ops;
	bool is_connected;
	const char *ibdev;
	const char *devargs;
	bool is_scalar;
	uint32_t longest; /* datagram */
	uint16_t data_room;

	struct rte_mempool *pool;
	void *state; /* NULL until it is open */
	struct rte_pmd_ipoib_info info; /* of which stock verbs has only the LID and the QPN */
	struct rc_connection *connections[DESTINATIONS]; /* on which the far end sends */
};

extern const struct rig_ops ud_stock_ops;
extern const struct rig_ops rc_stock_ops;
extern const struct rig_ops native_ops;
extern const struct rig_ops ethernet_ops;

/* far_end.c: the other side of the wire, with a queue pair or a connection for each destination. */
extern struct verbs_host *ud_host;
extern struct rc_host *rc_host;

/* An IPv4 datagram that carries this number. Valid until the next call. */
const uint8_t *bench_datagram(uint32_t number, uint32_t len);
uint32_t bench_number_in(const struct rte_mbuf *m);
/* The UD QPN that a destination has in its link address. */
uint32_t far_end_qpn(const struct rig *rig, unsigned int destination);
bool far_end_has_room(const struct rig *rig, unsigned int from);
void far_end_post(struct rig *rig, unsigned int from, const void *datagram, uint32_t len);
void far_end_flush(const struct rig *rig);
/* Each packet must have reached its own destination unharmed, and only once. */
void far_end_check(const struct rig *rig, const unsigned int *to, uint32_t count, uint32_t len);

/* footprint.c: prints the figures for memory and for resolving peers. */
void print_footprint(void);

#endif /* BENCH_H */
