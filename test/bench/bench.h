/* SPDX-License-Identifier: BSD-3-Clause */

/* A benchmark case: something that receives a burst into mbufs, and sends it on. */

#ifndef BENCH_H
#define BENCH_H

#include "port.h"
#include "verbs_host.h"

#define BURST 32
#define DESTINATIONS 250
#define DESCRIPTORS 256
/* A frame of 64 bytes is a datagram of 54. */
#define DATAGRAM_LEN 54

struct bench_case;

struct bench_ops {
	/* Returns once the case can send to each of the host's queue pairs. */
	void (*open)(struct bench_case *bench, struct verbs_host *host);
	void (*close)(struct bench_case *bench);
	/* The two that are measured. Callgrind finds them by their names, which start "counted_".
	 */
	uint16_t (*receive)(struct bench_case *bench, struct rte_mbuf **pkts, uint16_t count);
	uint16_t (*send)(struct bench_case *bench, struct rte_mbuf **pkts, uint16_t count);
	/* The application's part, which is not: it checks the sender and sets the destination. */
	void (*address)(struct bench_case *bench, struct rte_mbuf *m, unsigned int from,
			unsigned int to);
};

struct bench_case {
	const char *name;
	const struct bench_ops *ops;
	struct rte_mempool *pool;
	struct verbs_host *host;
	uint32_t qpn;
	void *state;
};

extern const struct bench_ops stock_ops;
extern const struct bench_ops native_ops;
extern const struct bench_ops ethernet_ops;

/* An IPv4 datagram that carries this number. Valid until the next call. */
const uint8_t *bench_datagram(uint32_t number);

#endif /* BENCH_H */
