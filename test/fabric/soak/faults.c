/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include "../ports/usage.h"
#include "accounts.h"
#include "check.h"
#include "faults.h"
#include "traffic.h"
#include "wait.h"

#define MOST_AT_ONCE 3
#define SHORTEST_MS 100
#define LONGEST_MS 1000
#define FIRST_LID 100
#define LID_COUNT 1000
#define FIRST_FILLER_PKEY 0x200
#define TRUNKS 3

#define ANY_NODE ((1u << NODES) - 1)
#define CONNECTING_NODES 0x1c
/* The other two keep their ports for the whole run, so that what those leak adds up. */
#define REPLACEABLE_NODES 0x16

struct strike {
	const struct fault *fault;
	struct node *node;
	uint32_t random;
};

struct fault {
	const char *name;
	void (*inject)(const struct strike *strike);
	void (*heal)(const struct strike *strike); /* NULL if it ends by itself */
	unsigned int victims;
	bool stops_port; /* so no other fault may have that node */
};

static unsigned int injected;

static void
leave_broadcast_group(const struct strike *strike)
{
	char command[128];

	/* The SA refuses until the port has joined again, should it have a new subnet manager. */
	snprintf(command, sizeof(command), "softib fault n%u leave ff12:401b:%x::ffff:ffff",
		 strike->node->index, SOAK_PKEY | 0x8000);
	wait_until(system(command) == 0);
}

/* No LID is soon used again, since what is sent to the old one would reach the wrong node. */
static unsigned int
fresh_lid(void)
{
	static unsigned int taken;

	return FIRST_LID + taken++ % LID_COUNT;
}

static void
change_lid(const struct strike *strike)
{
	softib("lid n%u %u", strike->node->index, fresh_lid());
}

static void
change_lid_quietly(const struct strike *strike)
{
	softib("lid n%u %u --quiet", strike->node->index, fresh_lid());
}

static void
restart_manager(const struct strike *strike __rte_unused)
{
	softib("sm restart");
}

static void
fail_manager_over(const struct strike *strike __rte_unused)
{
	softib("sm failover");
}

static void
stop_manager(const struct strike *strike __rte_unused)
{
	softib("sm stop");
}

static void
start_manager(const struct strike *strike __rte_unused)
{
	softib("sm start");
}

/* Another partition takes the place in the P_Key table, so that ours returns at a new index. */
static void
set_partitions(const struct node *outcast, uint32_t random)
{
	FILE *file = fopen("partitions.conf", "w");
	const char *separator = "";

	require(file != NULL);
	fprintf(file, "Default=0x7fff : ALL=full;\nfiller=%#x : ALL=full;\nsoak=%#x, ipoib : ",
		FIRST_FILLER_PKEY + random % 0x100, SOAK_PKEY);
	FOR_EACH_NODE(node) {
		if (node == outcast)
			continue;
		fprintf(file, "%s%#" PRIx64 "=full", separator, node->guid);
		separator = ", ";
	}
	require(fputs(";\n", file) >= 0 && fclose(file) == 0);
	softib("partitions partitions.conf");
}

static void
remove_from_partition(const struct strike *strike)
{
	set_partitions(strike->node, strike->random);
}

static void
restore_partition(const struct strike *strike)
{
	set_partitions(NULL, strike->random);
}

static void
pull_cable(const struct strike *strike)
{
	softib("link n%u down", strike->node->index);
}

static void
plug_cable(const struct strike *strike)
{
	softib("link n%u up", strike->node->index);
}

static void
pull_trunk(const struct strike *strike)
{
	softib("trunk %u down", 1 + strike->random % TRUNKS);
}

static void
plug_trunk(const struct strike *strike)
{
	softib("trunk %u up", 1 + strike->random % TRUNKS);
}

/* Such a fault matters only to a node that has questions, so it is given some. */
static void
ask_for_paths(const struct node *node)
{
	for (unsigned int i = 0; node->is_native && i < NODES; i++)
		rte_pmd_ipoib_peer_refresh(node->port, node->neighbors[i]);
}

static void
strike_mads(const struct strike *strike)
{
	softib("fault n%u %s 30 %u", strike->node->index, strike->fault->name, strike->random);
	ask_for_paths(strike->node);
}

static void
delay_answers(const struct strike *strike)
{
	softib("fault n%u sa-delay %u", strike->node->index, 1 + strike->random % LONGEST_MS);
	ask_for_paths(strike->node);
}

/* A queue pair that is not named is the first one to be used: most likely a connection's. */
static void
fail_completion(const struct strike *strike)
{
	if (strike->node->connects && strike->random % 2 == 0)
		softib("fault n%u %s", strike->node->index, strike->fault->name);
	else
		softib("fault n%u %s %u", strike->node->index, strike->fault->name,
		       node_any_qpn(strike->node, strike->random / 2));
}

static void
congest(const struct strike *strike)
{
	softib("fault n%u congestion on", strike->node->index);
}

static void
clear(const struct strike *strike)
{
	softib("fault n%u clear", strike->node->index);
}

static struct rte_mbuf *hoard;

/* For a while, since the lcores go on freeing mbufs. */
static void
drain_pool(const struct strike *strike)
{
	for (int round = 0; round < 20; round++) {
		for (struct rte_mbuf *m; (m = rte_pktmbuf_alloc(strike->node->pool)) != NULL;) {
			m->next = hoard;
			hoard = m;
		}
		usleep(5000);
	}
}

static void
refill_pool(const struct strike *strike)
{
	rte_pktmbuf_free(hoard);
	hoard = NULL;
	rte_mempool_cache_flush(NULL, strike->node->pool);
}

static void
stop_polling(const struct strike *strike)
{
	strike->node->is_polled = false;
}

static void
resume_polling(const struct strike *strike)
{
	strike->node->is_polled = true;
}

/* The lcores go on calling the bursts. */
static void
stop_queue(const struct strike *strike)
{
	require((strike->random / QUEUES % 2 == 0 ? rte_eth_dev_rx_queue_stop
						  : rte_eth_dev_tx_queue_stop)(
			strike->node->port, strike->random % QUEUES) == 0);
}

static void
start_queue(const struct strike *strike)
{
	require((strike->random / QUEUES % 2 == 0 ? rte_eth_dev_rx_queue_start
						  : rte_eth_dev_tx_queue_start)(
			strike->node->port, strike->random % QUEUES) == 0);
}

static void
switch_to_datagrams(const struct strike *strike)
{
	require(rte_pmd_ipoib_mode_set(strike->node->port, RTE_PMD_IPOIB_MODE_DATAGRAM) == 0);
	traffic_announce(true);
}

static void
switch_to_connections(const struct strike *strike)
{
	require(rte_pmd_ipoib_mode_set(strike->node->port, RTE_PMD_IPOIB_MODE_CONNECTED) == 0);
}

static void
stop_port(const struct strike *strike)
{
	node_stop(strike->node);
	accounts_check(strike->node);
}

static void
start_port(const struct strike *strike)
{
	node_start(strike->node);
}

static void
remove_adapter(const struct strike *strike)
{
	accounts_expect_removal(strike->node);
	softib("adapter n%u remove", strike->node->index);
}

static void
break_cq(const struct strike *strike)
{
	softib("fault n%u cq-error", strike->node->index);
	accounts_expect_removal(strike->node);
}

static void
attach_again(const struct strike *strike)
{
	wait_until(strike->node->was_removed);
	node_stop(strike->node);
	accounts_close(strike->node);
	node_detach(strike->node);
	if (strike->fault->inject == remove_adapter)
		softib("adapter n%u insert", strike->node->index);
	node_attach(strike->node);
}

/*
 * An episode's faults begin in this order, and end in the reverse. So those that need a subnet
 * manager have one, and those that make the driver ask it meet the faults of its messages.
 */
static const struct fault faults[] = {
	{"leave", leave_broadcast_group, NULL, ANY_NODE, false},
	{"cq-error", break_cq, attach_again, REPLACEABLE_NODES, true},
	{"sa-loss", strike_mads, clear, ANY_NODE, false},
	{"sa-busy", strike_mads, clear, ANY_NODE, false},
	{"sa-delay", delay_answers, clear, ANY_NODE, false},
	{"cm-loss", strike_mads, clear, CONNECTING_NODES, false},
	{"congestion", congest, clear, ANY_NODE, false},
	{"send-error", fail_completion, clear, ANY_NODE, false},
	{"recv-error", fail_completion, clear, ANY_NODE, false},
	{"dry-pool", drain_pool, refill_pool, ANY_NODE, false},
	{"no-polling", stop_polling, resume_polling, ANY_NODE, false},
	{"mode", switch_to_datagrams, switch_to_connections, CONNECTING_NODES, false},
	{"queue-stop", stop_queue, start_queue, ANY_NODE, false},
	{"port-stop", stop_port, start_port, ANY_NODE, true},
	{"lid", change_lid, NULL, ANY_NODE, false},
	{"quiet-lid", change_lid_quietly, NULL, ANY_NODE, false},
	{"sm-restart", restart_manager, NULL, ANY_NODE, false},
	{"sm-failover", fail_manager_over, NULL, ANY_NODE, false},
	{"partition", remove_from_partition, restore_partition, ANY_NODE, false},
	{"trunk", pull_trunk, plug_trunk, ANY_NODE, false},
	{"link", pull_cable, plug_cable, ANY_NODE, false},
	{"removal", remove_adapter, attach_again, REPLACEABLE_NODES, true},
	{"sm-stop", stop_manager, start_manager, ANY_NODE, false},
};

static uint32_t deck; /* a bit for each fault that has yet to be dealt */

static unsigned int
any_bit(uint32_t bits, uint64_t *seed)
{
	for (uint32_t skip = next_random(seed) % __builtin_popcount(bits); skip > 0; skip--)
		bits &= bits - 1;
	return rte_bsf32(bits);
}

static uint32_t
deal(uint64_t *seed)
{
	uint32_t hand = 0;

	if (deck == 0)
		deck = RTE_BIT32(RTE_DIM(faults)) - 1;
	for (uint32_t left = 1 + next_random(seed) % MOST_AT_ONCE; left > 0 && deck != 0; left--) {
		hand |= RTE_BIT32(any_bit(deck, seed));
		deck &= ~hand;
	}
	return hand;
}

/* Faults meet on one node half of the time, if they may. Three always find a victim each. */
static struct node *
choose_victim(const struct strike *earlier, unsigned int count, const struct fault *fault,
	      uint64_t *seed)
{
	uint32_t victims = fault->victims;
	uint32_t struck = 0;

	for (const struct strike *strike = earlier; strike < earlier + count; strike++) {
		if (fault->stops_port || strike->fault->stops_port)
			victims &= ~RTE_BIT32(strike->node->index);
		struck |= RTE_BIT32(strike->node->index);
	}
	if ((victims & struck) != 0 && next_random(seed) % 2 == 0)
		victims &= struck;
	return &nodes[any_bit(victims, seed)];
}

void
faults_run_episode(uint64_t *seed)
{
	struct strike strikes[MOST_AT_ONCE];
	unsigned int count = 0;

	for (uint32_t hand = deal(seed); hand != 0; hand &= hand - 1, count++) {
		const struct fault *fault = &faults[rte_bsf32(hand)];
		struct node *victim = choose_victim(strikes, count, fault, seed);

		strikes[count] = (struct strike){fault, victim, next_random(seed)};
		printf("%s%s n%u", count > 0 ? ", " : "", fault->name, victim->index);
	}
	putchar('\n');
	for (unsigned int i = 0; i < count; i++)
		strikes[i].fault->inject(&strikes[i]);
	injected += count;
	usleep(1000 * (SHORTEST_MS + next_random(seed) % (LONGEST_MS - SHORTEST_MS)));
	while (count-- > 0)
		if (strikes[count].fault->heal != NULL)
			strikes[count].fault->heal(&strikes[count]);
}

bool
faults_are_even(void)
{
	return deck == 0;
}

unsigned int
faults_injected(void)
{
	return injected;
}
