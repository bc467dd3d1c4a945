/* SPDX-License-Identifier: BSD-3-Clause */

/* The neighbour cache on a fake clock, with a link that only records what it is asked to do. */

#include <rte_malloc.h>

#include "support.h"
#include "tables/neighbor_index.h"

#define REACHABLE_MS 30000
#define STALE_MS 60000
#define PROBE_MS 1000
#define HOLD 4
#define LIMIT 600
#define IFACES_PER_TENANT 4
#define ARRAY_HOSTS 256 /* the hosts after these are outside the subnet that has an array */

static struct world {
	struct neighbor_table *table;
	struct rte_rcu_qsbr *rcu;
	struct adjacency array[ARRAY_HOSTS];
	struct adjacency router; /* the host after those is a next hop */
	bool subnet_is_gone;
	uint64_t now;
	uint16_t mtu;
	uint16_t uncertain; /* so much of the MTU */
	unsigned int mtu_requests;
	enum drop withholding;
	unsigned int deaths;
	unsigned int revivals;
	unsigned int iface; /* of the hosts that are named */
	uint32_t iface_limit;
	bool out_of_targets;
	uint64_t last_target;
	int open_targets;
	unsigned int broadcasts;
	unsigned int unicasts;
	unsigned int sent;
	unsigned int delivered;
	uint32_t delivery_order[HOLD];
	unsigned int drops[DROP_COUNT];
} world;

static bool
fake_place(void *context __rte_unused, const struct neighbor_key *key, struct neighbor_place *place)
{
	unsigned int number = ntohl(key->addr.v4) & UINT16_MAX;

	*place = (struct neighbor_place){
		.in_subnet = number < ARRAY_HOSTS ? &world.array[number] : NULL,
		.as_hop = number == ARRAY_HOSTS ? &world.router : NULL,
		.is_equal_cost = true,
		.tenant = key->iface / IFACES_PER_TENANT,
		.iface_limit = world.iface_limit,
	};
	return !world.subnet_is_gone;
}

static int
fake_open(void *context __rte_unused, unsigned int iface __rte_unused,
	  const union link_addr *link __rte_unused, uint64_t *target)
{
	if (world.out_of_targets)
		return -ENOSPC;
	world.open_targets++;
	*target = ++world.last_target;
	return 1;
}

static void
fake_release(void *context __rte_unused, unsigned int iface __rte_unused, uint64_t target)
{
	assert_in_range(target, 1, world.last_target);
	assert_true(world.open_targets-- > 0);
}

static struct neighbor_mtu
fake_mtu(void *context __rte_unused, unsigned int iface __rte_unused, uint64_t target __rte_unused)
{
	return (struct neighbor_mtu){world.mtu, world.mtu - world.uncertain};
}

static void
fake_find_mtu(void *context __rte_unused, unsigned int iface __rte_unused, uint64_t target)
{
	assert_in_range(target, 1, world.last_target);
	world.mtu_requests++;
}

static enum drop
fake_solicit(void *context __rte_unused, const struct neighbor_info *neighbor __rte_unused,
	     bool unicast)
{
	world.unicasts += unicast;
	world.broadcasts += !unicast && world.withholding == DROP_NONE;
	return unicast ? DROP_NONE : world.withholding;
}

static void
fake_report(void *context __rte_unused, const struct neighbor_info *hop)
{
	world.deaths += hop->is_dead;
	world.revivals += !hop->is_dead;
}

static void
fake_deliver(void *context __rte_unused, struct adjacency *adj, unsigned int iface __rte_unused,
	     struct rte_mbuf *m)
{
	assert_int_equal(adjacency_mtu(adj), world.mtu);
	adjacency_mark_used(adj);
	world.delivery_order[world.delivered++ % HOLD] = m->hash.usr;
	rte_pktmbuf_free(m);
}

static void
fake_drop(void *context __rte_unused, unsigned int iface __rte_unused, struct rte_mbuf *m,
	  enum drop reason)
{
	world.drops[reason]++;
	rte_pktmbuf_free(m);
}

static struct neighbor_key
host(unsigned int number)
{
	return (struct neighbor_key){ip_addr_v4(htonl(ntohl(address("198.18.0.0").v4) + number)),
				     world.iface};
}

static int
set_up(void **state __rte_unused)
{
	static const struct neighbor_ops ops = {fake_place,  fake_open,	    fake_release,
						fake_mtu,    fake_find_mtu, fake_solicit,
						fake_report, fake_deliver,  fake_drop};
	static const struct config_neighbors config = {REACHABLE_MS, STALE_MS, PROBE_MS, 3,
						       HOLD,	     LIMIT,    0};

	world = (struct world){.mtu = 2044};
	world.rcu = rte_zmalloc(NULL, rte_rcu_qsbr_get_memsize(1), 0);
	rte_rcu_qsbr_init(world.rcu, 1);
	world.table = neighbor_table_create(&config, world.rcu, &ops, NULL);
	return 0;
}

static int
tear_down(void **state __rte_unused)
{
	neighbor_table_free(world.table);
	rte_free(world.rcu);
	assert_int_equal(world.open_targets, 0);
	assert_true(rte_mempool_full(test_pool));
	return 0;
}

static void
send_packet(unsigned int number, uint32_t length, unsigned int mbufs, unsigned int flags)
{
	const struct neighbor_key key = host(number);
	struct rte_mbuf *m = new_mbuf();

	while (m->nb_segs < mbufs)
		rte_pktmbuf_chain(m, new_mbuf());
	m->pkt_len = length;
	m->hash.usr = world.sent++;
	neighbor_send(world.table, &key, m, flags, world.now);
}

static void
send_to(unsigned int number)
{
	send_packet(number, 100, 1, 0);
}

static enum drop
learn_link(unsigned int number, struct neighbor_link link, uint16_t guid, bool is_answer)
{
	const struct neighbor_key key = host(number);

	memcpy(link.addr.ipoib.gid + 14, &guid, sizeof(guid));
	return neighbor_learn(world.table, &key, &link, is_answer, world.now);
}

static enum drop
learn(unsigned int number, uint16_t guid, bool is_answer)
{
	return learn_link(number, (struct neighbor_link){.addr.ipoib.qpn[2] = 1}, guid, is_answer);
}

static enum drop
hear_from(unsigned int number, uint8_t flags, uint8_t qpn)
{
	return learn_link(number,
			  (struct neighbor_link){.addr.ipoib = {.flags = flags, .qpn[2] = qpn}},
			  number, true);
}

static void
be_asked_by(unsigned int number)
{
	assert_int_equal(learn(number, number, false), DROP_NONE);
}

static void
wait_ms(uint64_t ms)
{
	for (uint64_t end = world.now + ms; world.now < end;) {
		world.now += 100;
		while (neighbor_table_run_timers(world.table, world.now) <= world.now)
			;
	}
}

static enum neighbor_state
state_of(unsigned int number)
{
	const struct neighbor_key key = host(number);
	const struct neighbor_info *info = neighbor_find(world.table, &key);

	return info != NULL ? info->state : NEIGHBOR_NONE;
}

static unsigned int
listed(void)
{
	struct neighbor_info info;
	uint32_t cursor = 0, count = 0;

	while (neighbor_table_next(world.table, &cursor, &info))
		count++;
	return count;
}

static void
holds_the_first_packets_and_delivers_them_in_order(void **state __rte_unused)
{
	for (int i = 0; i < HOLD + 2; i++)
		send_to(1);
	assert_int_equal(state_of(1), NEIGHBOR_INCOMPLETE);
	assert_int_equal(world.broadcasts, 1);
	assert_int_equal(world.drops[DROP_HOLD_QUEUE_FULL], 2);
	assert_int_equal(adjacency_mtu(&world.array[1]), 0);

	assert_int_equal(hear_from(1, 0, 1), DROP_NONE);
	assert_int_equal(state_of(1), NEIGHBOR_REACHABLE);
	assert_int_equal(adjacency_mtu(&world.array[1]), 2044);
	assert_int_equal(world.delivered, HOLD);
	for (int i = 0; i < HOLD; i++)
		assert_int_equal(world.delivery_order[i], i);
}

static void
gives_up_after_its_probes_and_tries_again_on_demand(void **state __rte_unused)
{
	send_to(1);
	wait_ms(3 * PROBE_MS - 100);
	assert_int_equal(state_of(1), NEIGHBOR_INCOMPLETE);
	wait_ms(100);
	assert_int_equal(state_of(1), NEIGHBOR_FAILED);
	assert_int_equal(world.drops[DROP_NEIGHBOR_UNREACHABLE], 1);
	wait_ms(10 * PROBE_MS);
	assert_int_equal(world.broadcasts, 3);
	send_to(1);
	assert_int_equal(world.broadcasts, 4);
	wait_ms(3 * PROBE_MS + STALE_MS);
	assert_int_equal(listed(), 0);
}

static void
forgets_an_unused_neighbor_in_silence(void **state __rte_unused)
{
	hear_from(1, 0, 1);
	send_to(1);
	wait_ms(REACHABLE_MS + STALE_MS - 100);
	assert_int_equal(state_of(1), NEIGHBOR_STALE);
	assert_int_equal(adjacency_mtu(&world.array[1]), 2044);
	wait_ms(100);
	assert_int_equal(listed(), 0);
	assert_int_equal(adjacency_mtu(&world.array[1]), 0);
	assert_int_equal(world.open_targets + world.broadcasts + world.unicasts, 0);
}

static void
probes_a_stale_neighbor_without_pausing_its_traffic(void **state __rte_unused)
{
	hear_from(1, 0, 1);
	wait_ms(REACHABLE_MS);
	adjacency_mark_used(&world.array[1]);
	wait_ms(PROBE_MS);
	assert_int_equal(state_of(1), NEIGHBOR_PROBING);
	assert_int_equal(world.unicasts, 1);
	assert_int_equal(world.broadcasts, 0);
	wait_ms(2 * PROBE_MS);
	assert_int_equal(world.broadcasts, 2);
	assert_int_equal(adjacency_mtu(&world.array[1]), 2044);
	wait_ms(PROBE_MS);
	assert_int_equal(state_of(1), NEIGHBOR_FAILED);
	assert_int_equal(adjacency_mtu(&world.array[1]), 0);
	assert_int_equal(world.open_targets, 0);
}

static void
the_newest_address_wins(void **state __rte_unused)
{
	hear_from(1, 0, 1);
	hear_from(1, 0, 1);
	assert_int_equal(world.array[1].target, 1);
	hear_from(1, 0, 2);
	assert_int_equal(world.array[1].target, 2);
	hear_from(1, 0x80, 2);
	assert_int_equal(world.array[1].target, 3);
	assert_int_equal(world.open_targets, 1);

	world.out_of_targets = true;
	assert_int_equal(hear_from(1, 0, 3), DROP_NO_PEER_HANDLE);
	assert_int_equal(hear_from(2, 0, 3), DROP_NO_PEER_HANDLE);
	assert_int_equal(adjacency_mtu(&world.array[1]), 0);
	assert_int_equal(state_of(1), NEIGHBOR_FAILED);
	assert_int_equal(listed(), 1);
}

static void
sweep(void)
{
	for (uint32_t cursor = 0; neighbor_table_sweep(world.table, &cursor, world.now);)
		continue;
}

static void
a_sweep_follows_the_link_and_the_subnets(void **state __rte_unused)
{
	hear_from(1, 0, 1);
	send_to(2);
	world.mtu = 4092;
	sweep();
	assert_int_equal(adjacency_mtu(&world.array[1]), 4092);
	world.subnet_is_gone = true;
	sweep();
	assert_int_equal(listed() + world.open_targets + adjacency_mtu(&world.array[1]), 0);
	assert_int_equal(world.drops[DROP_LINK_DOWN], 1);
}

static void
takes_the_mtu_of_a_path_that_comes_later(void **state __rte_unused)
{
	hear_from(1, 0, 1);
	hear_from(1, 0, 2);
	world.mtu = 1020;
	neighbor_target_changed(world.table, 0, 1, world.now);
	neighbor_target_changed(world.table, 1, 2, world.now);
	assert_int_equal(adjacency_mtu(&world.array[1]), 2044);
	neighbor_target_changed(world.table, 0, 2, world.now);
	assert_int_equal(adjacency_mtu(&world.array[1]), 1020);
}

static void
a_next_hop_is_probed_until_it_dies_and_after(void **state __rte_unused)
{
	for (int i = 0; i < 5; i++) {
		hear_from(ARRAY_HOSTS, 0, 1);
		wait_ms(PROBE_MS);
		assert_int_equal(state_of(ARRAY_HOSTS), NEIGHBOR_REACHABLE);
	}
	assert_true(world.unicasts == 5 && world.broadcasts == 0);
	wait_ms(3 * PROBE_MS);
	assert_int_equal(adjacency_mtu(&world.router), 0);
	wait_ms(2 * STALE_MS);
	assert_int_equal(world.broadcasts, 2 + 2 * STALE_MS / PROBE_MS);
	hear_from(ARRAY_HOSTS, 0, 1);
	assert_int_equal(adjacency_mtu(&world.router), 2044);
	assert_true(world.deaths == 1 && world.revivals == 1);
}

static void
a_next_hop_that_only_asks_dies_and_stays_dead(void **state __rte_unused)
{
	hear_from(ARRAY_HOSTS, 0, 1);
	for (int half_second = 1; half_second < 40; half_second++) {
		wait_ms(PROBE_MS / 2);
		be_asked_by(ARRAY_HOSTS);
		send_to(ARRAY_HOSTS);
		assert_int_equal(adjacency_mtu(&world.router), half_second < 8 ? 2044 : 0);
	}
	assert_true(world.deaths == 1 && world.revivals == 0);
}

static void
a_next_hop_is_not_called_dead_before_it_was_asked(void **state __rte_unused)
{
	const struct neighbor_key key = host(ARRAY_HOSTS);

	world.withholding = DROP_LINK_DOWN;
	neighbor_watch(world.table, &key, false, world.now);
	wait_ms(10 * PROBE_MS);
	world.withholding = DROP_NONE;
	wait_ms(3 * PROBE_MS);
	assert_int_equal(world.deaths, 0);
	wait_ms(PROBE_MS);
	assert_true(world.deaths == 1 && world.broadcasts == 3);
}

static void
packets_do_not_wait_for_ever_for_a_next_hop_that_cannot_be_asked(void **state __rte_unused)
{
	world.withholding = DROP_ADDRESS_NOT_USABLE;
	send_to(ARRAY_HOSTS);
	wait_ms(2 * PROBE_MS);
	assert_int_equal(world.drops[DROP_ADDRESS_NOT_USABLE], 0);
	wait_ms(PROBE_MS);
	assert_int_equal(world.drops[DROP_ADDRESS_NOT_USABLE], 1);
	assert_int_equal(world.deaths, 0);
}

static void
a_known_neighbor_gets_all_its_probes_while_broadcasts_are_withheld(void **state __rte_unused)
{
	hear_from(ARRAY_HOSTS, 0, 1);
	world.withholding = DROP_NEIGHBOR_NOT_ASKED;
	wait_ms(3 * PROBE_MS);
	assert_int_equal(world.unicasts, 3);
	assert_int_equal(world.deaths, 0);
	wait_ms(PROBE_MS);
	assert_int_equal(world.deaths, 1);
}

static void
a_host_that_only_asks_is_probed_once_it_is_used(void **state __rte_unused)
{
	be_asked_by(1);
	assert_int_equal(state_of(1), NEIGHBOR_STALE);
	send_to(1);
	assert_int_equal(world.delivered, 1);
	for (int second = 0; second < 4; second++) {
		be_asked_by(1);
		wait_ms(PROBE_MS);
	}
	assert_int_equal(state_of(1), NEIGHBOR_FAILED);
}

static void
a_host_that_was_never_asked_is_not_called_unreachable(void **state __rte_unused)
{
	world.withholding = DROP_NEIGHBOR_NOT_ASKED;
	send_to(1);
	wait_ms(3 * PROBE_MS);
	assert_int_equal(world.drops[DROP_NEIGHBOR_NOT_ASKED], 1);
	assert_int_equal(listed(), 0);
}

static void
first_packets_wait_for_the_path_and_long_ones_for_the_connection(void **state __rte_unused)
{
	world.mtu = world.uncertain = 65520;
	send_packet(1, 100, 1, 0);
	send_packet(1, 9000, 1, 0);
	hear_from(1, 0, 1);
	assert_int_equal(world.delivered + world.mtu_requests, 0);
	world.uncertain = world.mtu - 2044;
	neighbor_target_changed(world.table, 0, 1, world.now);
	assert_true(world.delivered == 1 && world.mtu_requests == 1);
	assert_int_equal(adjacency_mtu(&world.array[1]), 0);
	world.mtu = 4000;
	world.uncertain = 0;
	neighbor_target_changed(world.table, 0, 1, world.now);
	assert_int_equal(world.delivered, 2);

	/* Another QPN of the same port does not interrupt a flow, but another port's path may. */
	world.uncertain = world.mtu;
	hear_from(1, 0, 2);
	assert_int_equal(adjacency_mtu(&world.array[1]), 4000);
	learn(1, 77, true);
	send_packet(1, 100, 1, 0);
	wait_ms(4900);
	assert_int_equal(world.delivered + world.drops[DROP_NO_PATH], 2);
	assert_true(world.mtu_requests > 1);
	wait_ms(100);
	assert_int_equal(world.drops[DROP_NO_PATH], 1);
}

static void
held_chains_are_bounded_and_displace_only_their_like(void **state __rte_unused)
{
	send_packet(1, 100, 1, NEIGHBOR_QUIET_SENDER);
	world.iface = 1;
	send_to(1000);
	world.iface = 0;
	for (unsigned int i = 0; i < 400; i++) {
		send_packet(1000 + i / HOLD, 60000, 15, 0);
		assert_in_range(rte_mempool_in_use_count(test_pool), 1, CONFIG_MAX_HELD);
	}
	hear_from(1, 0, 1);
	world.iface = 1;
	hear_from(1000, 0, 1);
	assert_int_equal(world.delivered, 2);
}

/* Has so many hosts of an interface speak and be sent to. Says how many are in the table then. */
static unsigned int
use_hosts(unsigned int iface, unsigned int first, unsigned int count, bool share_a_port)
{
	unsigned int present = 0;

	world.iface = iface;
	for (unsigned int number = first; number < first + count; number++) {
		if (learn(number, share_a_port ? first : number, true) == DROP_NONE)
			send_to(number);
	}
	for (unsigned int number = first; number < first + count; number++)
		present += state_of(number) != NEIGHBOR_NONE;
	return present;
}

static void
a_full_table_is_shared_among_tenants_and_their_interfaces(void **state __rte_unused)
{
	assert_int_equal(use_hosts(0, 1000, LIMIT, false), LIMIT);
	assert_int_equal(use_hosts(1, 1000, LIMIT, false), LIMIT / 2);
	assert_int_equal(use_hosts(2, 1000, LIMIT, false), LIMIT / 3);
	assert_int_equal(use_hosts(IFACES_PER_TENANT, 1000, LIMIT, false), LIMIT / 2);
	assert_int_equal(use_hosts(0, 1000, LIMIT, false), LIMIT / 6);
}

static void
a_host_with_many_addresses_yields_to_its_neighbors(void **state __rte_unused)
{
	assert_int_equal(use_hosts(0, 1000, 2 * LIMIT, true), LIMIT);
	assert_int_equal(use_hosts(0, 5000, LIMIT / 2, false), LIMIT / 2);
	use_hosts(0, 1000, 2 * LIMIT, true);
	for (unsigned int number = 5000; number < 5000 + LIMIT / 2; number++)
		assert_int_equal(state_of(number), NEIGHBOR_REACHABLE);
}

static void
a_scan_takes_little_from_another_interface(void **state __rte_unused)
{
	use_hosts(0, 1000, LIMIT, false);
	world.iface = 1;
	for (unsigned int i = 0; i < 4 * LIMIT; i++)
		send_to(1000 + i);
	assert_in_range(world.open_targets, LIMIT - LIMIT / 16 - 1, LIMIT - 1);
}

static void
idle_hosts_yield_and_an_interface_keeps_to_its_own_limit(void **state __rte_unused)
{
	world.iface_limit = 100;
	assert_int_equal(use_hosts(0, 1000, 200, false), 100);
	wait_ms(2 * REACHABLE_MS);
	assert_int_equal(use_hosts(0, 2000, 200, false), 100);
	assert_int_equal(world.open_targets, 100);
}

static void
a_packet_for_a_closed_port_is_not_blamed_on_the_table(void **state __rte_unused)
{
	world.subnet_is_gone = true;
	send_to(1);
	assert_int_equal(world.drops[DROP_LINK_DOWN], 1);
	assert_int_equal(hear_from(1, 0, 1), DROP_LINK_DOWN);
}

static void
a_scan_is_bounded_and_keeps_no_live_host_out(void **state __rte_unused)
{
	hear_from(1, 0, 1);
	for (unsigned int i = 0; i < 2 * LIMIT * HOLD; i++)
		send_to(1000 + i / HOLD);
	assert_int_equal(listed(), LIMIT);
	assert_int_equal(rte_mempool_in_use_count(test_pool), CONFIG_MAX_HELD);
	assert_int_equal(state_of(1), NEIGHBOR_REACHABLE);
	send_to(2);
	send_to(9000);
	assert_int_equal(hear_from(2, 0, 2), DROP_NONE);
	assert_int_equal(world.delivered, 1);
	wait_ms(4 * PROBE_MS);
	assert_int_equal(listed(), LIMIT / 2);
	wait_ms(REACHABLE_MS + STALE_MS);
	assert_int_equal(listed(), 0);
}

static void
a_flood_displaces_itself_and_keeps_no_host_out(void **state __rte_unused)
{
	unsigned int forged = 1000;

	hear_from(1, 0, 1);
	send_to(1);
	while (forged < 1000 + 2 * LIMIT)
		assert_int_equal(hear_from(forged++, 0, 1), DROP_NONE);
	assert_int_equal(listed(), LIMIT);
	/* Two hosts are asked for and one speaks first, while the flood goes on. */
	send_to(2);
	send_to(3);
	hear_from(4, 0, 1);
	while (forged < 1000 + 2 * LIMIT + LIMIT / 2)
		hear_from(forged++, 0, 1);
	hear_from(2, 0, 1);
	hear_from(3, 0, 1);
	send_to(4);
	assert_int_equal(world.delivered, 4);
	while (forged < 1000 + 5 * LIMIT)
		hear_from(forged++, 0, 1);
	for (unsigned int number = 1; number <= 4; number++)
		assert_int_equal(state_of(number), NEIGHBOR_REACHABLE);
	assert_int_equal(world.open_targets, LIMIT);
}

static void
only_a_next_hop_displaces_a_host_in_use(void **state __rte_unused)
{
	use_hosts(0, 1000, LIMIT, false);
	assert_int_equal(hear_from(1, 0, 1), DROP_NEIGHBOR_TABLE_FULL);
	assert_int_equal(hear_from(ARRAY_HOSTS, 0, 1), DROP_NONE);
	assert_int_equal(listed(), LIMIT);
}

static void
an_entry_is_not_reused_while_an_lcore_may_read_it(void **state __rte_unused)
{
	const struct neighbor_key key = host(1);
	struct adjacency *in_use;

	rte_rcu_qsbr_thread_register(world.rcu, 0);
	rte_rcu_qsbr_thread_online(world.rcu, 0);
	hear_from(1, 0, 1);
	in_use = neighbor_adjacency(neighbor_table_index(world.table), &key);
	for (unsigned int i = 0; i < 3 * LIMIT; i++) {
		if (i % LIMIT == 0)
			wait_ms(REACHABLE_MS + STALE_MS);
		hear_from(1000 + i, 0, 1);
		assert_int_equal(adjacency_mtu(in_use), 0);
	}
	assert_int_equal(hear_from(5000, 0, 1), DROP_NEIGHBOR_TABLE_FULL);
	rte_rcu_qsbr_quiescent(world.rcu, 0);
	assert_int_equal(hear_from(5000, 0, 1), DROP_NONE);
}

static void
every_packet_is_delivered_or_counted(void **state __rte_unused)
{
	unsigned int dropped = 0;

	for (int step = 0; step < 100000; step++) {
		unsigned int number = 1000 + random_below(LIMIT / 4), choice = random_below(100);

		world.out_of_targets = random_below(20) == 0;
		world.uncertain = random_below(8) == 0 ? world.mtu - 1000 * random_below(2) : 0;
		world.withholding = random_below(4) == 0 ? DROP_NEIGHBOR_NOT_ASKED : DROP_NONE;
		world.iface = random_below(2 * IFACES_PER_TENANT);
		if (choice < 65)
			send_packet(number, random_below(2044), 1 + random_below(3),
				    random_below(4));
		else if (choice < 70)
			neighbor_target_changed(world.table, world.iface, world.last_target,
						world.now);
		else if (choice < 98)
			learn(number, 1 + random_below(2), random_below(2));
		else
			wait_ms(random_below(3 * PROBE_MS));
	}
	wait_ms(REACHABLE_MS + 2 * STALE_MS + 10 * PROBE_MS);
	for (int reason = 0; reason < DROP_COUNT; reason++)
		dropped += world.drops[reason];
	assert_int_equal(world.delivered + dropped, world.sent);
	assert_true(world.delivered > 0 && dropped > 0);
	assert_int_equal(listed() + world.open_targets, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(holds_the_first_packets_and_delivers_them_in_order),
		TEST(gives_up_after_its_probes_and_tries_again_on_demand),
		TEST(forgets_an_unused_neighbor_in_silence),
		TEST(probes_a_stale_neighbor_without_pausing_its_traffic),
		TEST(the_newest_address_wins),
		TEST(a_sweep_follows_the_link_and_the_subnets),
		TEST(takes_the_mtu_of_a_path_that_comes_later),
		TEST(a_next_hop_is_probed_until_it_dies_and_after),
		TEST(a_next_hop_that_only_asks_dies_and_stays_dead),
		TEST(a_next_hop_is_not_called_dead_before_it_was_asked),
		TEST(packets_do_not_wait_for_ever_for_a_next_hop_that_cannot_be_asked),
		TEST(a_known_neighbor_gets_all_its_probes_while_broadcasts_are_withheld),
		TEST(a_host_that_only_asks_is_probed_once_it_is_used),
		TEST(a_host_that_was_never_asked_is_not_called_unreachable),
		TEST(first_packets_wait_for_the_path_and_long_ones_for_the_connection),
		TEST(held_chains_are_bounded_and_displace_only_their_like),
		TEST(a_full_table_is_shared_among_tenants_and_their_interfaces),
		TEST(a_host_with_many_addresses_yields_to_its_neighbors),
		TEST(a_scan_takes_little_from_another_interface),
		TEST(idle_hosts_yield_and_an_interface_keeps_to_its_own_limit),
		TEST(a_packet_for_a_closed_port_is_not_blamed_on_the_table),
		TEST(a_scan_is_bounded_and_keeps_no_live_host_out),
		TEST(a_flood_displaces_itself_and_keeps_no_host_out),
		TEST(only_a_next_hop_displaces_a_host_in_use),
		TEST(an_entry_is_not_reused_while_an_lcore_may_read_it),
		TEST(every_packet_is_delivered_or_counted),
	};

	return cmocka_run_group_tests(tests, start_eal_and_pool, stop_eal);
}
