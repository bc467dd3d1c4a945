/* SPDX-License-Identifier: BSD-3-Clause */

#include "gateway_rig.h"

#include <ethdev_driver.h>
#include <rte_eth_ring.h>
#include <sanitizer/lsan_interface.h>

#include "ports/device.h"
#include "start_eal.h"
#include "tables/neighbor_table.h"

#define RING_SIZE 4096
#define TICK_MS 50
#define TICKS_TO_GIVE_UP_A_HOP 5
#define MAX_TICKS_TO_SETTLE 40

const struct rte_ether_addr rig_mac = {{2, 0, 0, 0, 0, 1}};
struct gateway *rig;

static struct rte_ring *inboxes[RIG_PORTS];
static void (*judge_frame)(uint16_t port, struct rte_mbuf *m);

/* The linker puts this in the place of device_open(). */
int __wrap_device_open(struct port *port);

int
__wrap_device_open(struct port *port)
{
	const char *name = port->config->iface_name;
	struct rte_ring *inbox = rte_ring_create(name, RING_SIZE, SOCKET_ID_ANY, 0);
	struct rte_ring *queues[] = {inbox, inbox};

	CHECK(inbox != NULL && port->index < RIG_PORTS);
	port->id = rte_eth_from_rings(name, queues, RTE_DIM(queues), queues, 1, 0);
	CHECK(port->id == port->index);
	inboxes[port->id] = inbox;
	/* The driver has no call that sets a MAC. */
	*rte_eth_devices[port->id].data->mac_addrs = rig_mac;
	return 0;
}

static uint16_t
transmit(void *queue, struct rte_mbuf **frames, uint16_t count)
{
	uint16_t port = 0;

	while (rte_eth_devices[port].data->tx_queues[0] != queue)
		port++;
	for (uint16_t i = 0; i < count; i++) {
		if (judge_frame != NULL)
			judge_frame(port, frames[i]);
		rte_pktmbuf_free(frames[i]);
	}
	return count;
}

void
rig_offer(uint16_t port, struct rte_mbuf *m)
{
	CHECK(rte_ring_enqueue(inboxes[port], m) == 0);
}

static void
run_until_idle(void)
{
	struct worker *worker = rig->workers[RESOLVER_WORKER];

	while (worker_round(worker) || worker->resolver_due <= worker->now || worker->has_submitted)
		continue;
}

void
rig_wait(unsigned int ms)
{
	run_until_idle();
	for (; ms > 0; ms -= RTE_MIN(ms, (unsigned int)TICK_MS)) {
		rig->workers[RESOLVER_WORKER]->now += TICK_MS;
		run_until_idle();
	}
}

void
rig_settle(void)
{
	rig_wait(TICKS_TO_GIVE_UP_A_HOP * TICK_MS);
	/* Next hops are never forgotten, and an error about one may wait for another. */
	for (int ticks = 0;
	     rig->neighbors->count > rig->plan->hop_count || rig->neighbors->held_mbufs > 0;
	     ticks++) {
		CHECK(ticks < MAX_TICKS_TO_SETTLE);
		rig_wait(TICK_MS);
	}
	rig_wait(TICK_MS);
	CHECK(ipoib_open_handles() == 0);
	for (unsigned int port = 0; port < RIG_PORTS; port++)
		CHECK(rte_mempool_full(rig->ports[port].pool));
}

void
rig_start(const char *text, void (*judge)(uint16_t port, struct rte_mbuf *m))
{
	FILE *file = fmemopen((void *)text, strlen(text), "r");
	struct config_error error = {0};
	struct config *config;

	CHECK(file != NULL);
	config = config_read(file, &error);
	fclose(file);
	if (config == NULL)
		fuzz_fail("the config", error.line, error.text);
	start_eal();
	rig = gateway_create(config);
	CHECK(rig != NULL);
	/* The search for leaks does not look into EAL's memory by itself. */
	__lsan_register_root_region(rig, sizeof(*rig));
	for (unsigned int port = 0; port < RIG_PORTS; port++)
		rte_eth_fp_ops[port].tx_pkt_burst = transmit;
	/* The addresses are tested and announced. */
	rig_wait(5000);
	judge_frame = judge;
}
