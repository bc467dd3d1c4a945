/* SPDX-License-Identifier: BSD-3-Clause */

/* What the gateway makes of the kernel's addresses and routes, on the rig. */

#include "cases.h"
#include "control/reload.h"
#include "host/messages.h"
#include "host/netlink.h"
#include "host/vrrp.h"
#include "tables/readdress.h"
#include "tables/route.h"

#define IFINDEX 7
#define SHARED "203.0.113.100"
#define SHARED6 "2001:db8::100"
#define TWINNED WEST_SECTION EAST_SECTION "address = 2001:db8::1/64\nhost_interface = east\n"

static struct ip_prefix
prefix(const char *text)
{
	struct ip_prefix parsed;

	assert_int_equal(ip_prefix_parse(text, &parsed), 0);
	return parsed;
}

static void
start(const char *config)
{
	rig_start(config);
	rig->mirror.twins[rig->mirror.twin_count++] =
		(struct mirror_twin){{"east"}, .ifindex = IFINDEX};
}

static void
add_address(const char *text)
{
	const struct ip_prefix parsed = prefix(text);

	mirror_add_address(rig->mirror.twins, &parsed);
}

static enum mirror_result
change(enum mirror_change how, const char *destination, uint32_t metric, const char *via)
{
	union mirror_route_room room = {
		{prefix(destination), metric, MIRROR_FORWARDS, .hop_count = 1}};

	room.route.hops[0] = (struct mirror_hop){address(via), IFINDEX, 0};
	return mirror_change_route(&rig->mirror.routes, how, &room.route);
}

static const struct merger *
update(void)
{
	assert_int_equal(reload_plan(rig, NULL), 0);
	rig_run();
	return rig->plan->merger;
}

static void
expect_via(const char *destination, const char *router)
{
	rig_receive(WEST, udp_frame(A, destination, 40));
	expect_for(rig_sent(EAST, 40), router);
}

static void
expect_announcements_after(const unsigned int *intervals)
{
	for (; *intervals != 0; intervals++) {
		rig_wait(*intervals - 10);
		assert_int_equal(rig_discard_sent(), 0);
		rig_wait(10);
		rig_sent(EAST, sizeof(struct rte_arp_hdr));
	}
}

static void
an_address_is_announced_repeatedly_and_answered_for(void **state __rte_unused)
{
	static const unsigned int intervals[] = {100, 100,  200,  200,	200,  400,
						 800, 1600, 2000, 2000, 2000, 0};
	static const unsigned int after_a_claim[] = {1000, 800, 1600, 2000, 2000, 0};
	static const unsigned int after_a_probe[] = {100, 800, 0};

	start(TWINNED);
	add_address(SHARED "/32");
	update();
	rig_sent(EAST, sizeof(struct rte_arp_hdr));
	/* A further plan neither repeats nor ends the series. */
	update();
	expect_announcements_after(intervals);
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REQUEST, SHARED, SHARED));
	expect_announcements_after(after_a_claim);
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REQUEST, "0.0.0.0", SHARED));
	expect_arp(EAST, RTE_ARP_OP_REPLY, SHARED, "0.0.0.0");
	expect_announcements_after(after_a_probe);

	rig_receive(EAST, arp_frame(RTE_ARP_OP_REQUEST, B, SHARED));
	expect_for(rig_sent(EAST, sizeof(struct rte_arp_hdr)), B);
	rig->mirror.twins[0].address_count = 0;
	update();
	/* That makes another holder announce it. */
	expect_arp(EAST, RTE_ARP_OP_REQUEST, "0.0.0.0", SHARED);
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REQUEST, B, SHARED));
	assert_int_equal(rig_discard_sent(), 0);

	add_address(SHARED6 "/128");
	update();
	assert_true(iface_may_use(rig->plan->listed[EAST],
				  rig->plan->config->ifaces[EAST].address_count - 1));
	assert_int_equal(rig_discard_sent(), 2); /* MLD's report, and the announcement */
}

static void
what_cannot_be_used_is_counted_and_named(void **state __rte_unused)
{
	const struct merger *merger;
	char text[32];

	start(TWINNED "[neighbors]\nlimit = 8\n");
	add_address("198.51.100.7/32");
	add_address("127.0.0.2/8");
	for (int i = 0; i < 40; i++) {
		snprintf(text, sizeof(text), "203.0.113.%d/24", 200 + i);
		add_address(text);
	}
	merger = update();
	assert_int_equal(merger->addresses, CONFIG_MAX_ADDRESSES - 2);
	assert_int_equal(merger->skipped.count, 42 - merger->addresses);
	assert_non_null(strstr(merger->skipped.named[0].reason, "overlaps"));
	assert_non_null(strstr(merger->skipped.named[2].reason, "16 addresses"));

	rig->mirror.twins[0] = (struct mirror_twin){{"east"}, .ifindex = IFINDEX};
	change(MIRROR_ADD, "10.0.0.0/8", 0, "192.0.2.1");
	for (int i = 0; i < 9; i++) {
		snprintf(text, sizeof(text), "203.0.113.%d", 10 + i);
		change(MIRROR_ADD,
		       ip_prefix_text(&(struct ip_prefix){ip_addr_v4(htonl((20 + i) << 24)), 8})
			       .text,
		       0, text);
	}
	merger = update();
	assert_int_equal(merger->routes, 8);
	assert_int_equal(merger->skipped.count, 2);
	assert_non_null(strstr(merger->skipped.named[0].reason, "no other host in a subnet"));
	assert_non_null(strstr(merger->skipped.named[1].reason, "too many next hops"));
}

static void
subnets_win_then_the_file_then_the_lowest_metric(void **state __rte_unused)
{
	start(TWINNED "[routes]\nroute = 10.1.0.0/16 via " B "\nroute = 10.3.0.0/16 via " B "\n");
	rig_introduce(EAST, B);
	rig_introduce(EAST, "203.0.113.3");
	rig_introduce(EAST, "2001:db8::4");
	change(MIRROR_ADD, "203.0.113.0/24", 20, "203.0.113.3");
	change(MIRROR_ADD, "10.1.0.0/16", 0, "203.0.113.3");
	change(MIRROR_ADD, "10.2.0.0/16", 30, "2001:db8::4");
	change(MIRROR_ADD, "10.2.0.0/16", 20, "203.0.113.3");
	assert_int_equal(update()->routes, 1);
	expect_via(B, B);
	expect_via("10.1.0.1", B);
	expect_via("10.2.0.1", "203.0.113.3");
	expect_via("10.3.0.1", B);

	assert_int_equal(change(MIRROR_DELETE, "10.2.0.0/16", 20, "203.0.113.3"), MIRROR_CHANGED);
	update();
	expect_via("10.2.0.1", "2001:db8::4");
	assert_int_equal(reload_apply(rig, good_config(TWINNED)), 0);
	expect_via("10.1.0.1", "203.0.113.3");
}

static void
multipath_routes_carry_flows_on_each_hop(void **state __rte_unused)
{
	static const char *const cases[][4] = {
		{"10.0.0.0/8", "203.0.113.9", "203.0.113.4", "203.0.113.5"},
		{"2001:db8:1::/48", "2001:db8::9", "2001:db8::4", "2001:db8::5"},
	};

	start(TWINNED);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		union mirror_route_room room = {
			{prefix(cases[i][0]), 0, MIRROR_FORWARDS, .hop_count = 2}};
		struct ip_addr destination = room.route.prefix.addr;
		unsigned int flows[2] = {0};

		for (int hop = 0; hop < 2; hop++) {
			room.route.hops[hop] =
				(struct mirror_hop){address(cases[i][2 + hop]), IFINDEX, 0};
			rig_introduce(EAST, cases[i][2 + hop]);
		}
		mirror_change_route(&rig->mirror.routes, MIRROR_ADD, &room.route);
		update();
		rig_discard_sent();
		for (int flow = 1; flow <= 100; flow++) {
			destination.bytes[ip_bits(&destination) / 8 - 1] = flow;
			rig_receive(EAST,
				    udp_frame(cases[i][1], ip_addr_text(&destination).text, 60));
			flows[rig_sent(EAST, 60)->ether.dst_addr.addr_bytes[5] == 5]++;
		}
		assert_in_range(flows[0], 25, 75);
	}
}

static void
add_route_of_kind(const char *destination, uint32_t metric, enum mirror_kind kind)
{
	const struct mirror_route route = {prefix(destination), metric, .kind = kind};

	assert_int_equal(mirror_change_route(&rig->mirror.routes, MIRROR_ADD, &route),
			 MIRROR_CHANGED);
}

static enum route_type
type_of(const char *destination)
{
	const struct ip_addr addr = address(destination);

	return route_lookup(rig->plan, rig->plan->tables, &addr)->type;
}

static void
no_route_falls_to_a_shorter_one_unnoticed(void **state __rte_unused)
{
	const struct merger *merger;

	start(TWINNED "[routes]\nroute = 11.0.0.0/8 via " B "\n");
	change(MIRROR_ADD, "10.0.0.0/8", 0, B);
	add_route_of_kind("10.1.0.0/16", 0, MIRROR_ELSEWHERE);
	add_route_of_kind("10.2.0.0/16", 0, MIRROR_ENCAPSULATES);
	add_route_of_kind("10.3.0.0/16", 0, MIRROR_OPAQUE);
	change(MIRROR_ADD, "10.3.0.0/16", 1, B);
	add_route_of_kind("10.4.0.0/16", 0, MIRROR_OTHER_SUBNET);
	add_route_of_kind("10.5.0.0/16", 0, MIRROR_NO_ROUTER);
	add_route_of_kind("11.1.0.0/16", 0, MIRROR_ENCAPSULATES);
	add_route_of_kind("12.0.0.0/8", 0, MIRROR_ELSEWHERE);
	change(MIRROR_ADD, "2001:db8:1::/48", 0, "2001:db8::4");
	change(MIRROR_ADD, "2001:db8:1:1::/64", 0, "2001:db8:2::4");
	merger = update();
	assert_int_equal(merger->routes, 3);
	assert_int_equal(merger->skipped.count, 5);
	assert_non_null(strstr(merger->skipped.named[0].reason, "takes a shorter prefix"));
	assert_int_equal(merger->ignored.count, 3);
	assert_string_equal(ip_prefix_text(&merger->ignored.named[2].prefix).text, "12.0.0.0/8");
	assert_int_equal(type_of("10.2.0.1"), ROUTE_NONE);
	assert_int_equal(type_of("2001:db8:1:1::1"), ROUTE_NONE);
	assert_int_equal(type_of("10.1.0.1"), ROUTE_NEXT_HOP);
	assert_int_equal(type_of("10.3.0.1"), ROUTE_NEXT_HOP);
	assert_int_equal(type_of("10.5.0.1"), ROUTE_NEXT_HOP);
	assert_int_equal(type_of("11.1.0.1"), ROUTE_NEXT_HOP);
}

/* As the link thread does it. Gives whether the lcores have another plan. */
static bool
readdress(void)
{
	const struct plan *former = rig->plan;

	rig->newest_addresses = &rig->mirror;
	gateway_install(rig, rig->plan);
	rig_run();
	rig_discard_sent();
	return rig->plan != former;
}

static void
a_moved_address_needs_no_new_tables(void **state __rte_unused)
{
	const uint32_t *root;
	struct plan *older;

	start(TWINNED "[routes]\nroute = 10.0.0.0/8 via " B "\n");
	rig_introduce(EAST, B);
	root = rig->plan->tables[0].ipv4.root;
	older = gateway_new_plan(rig, rig->config);
	assert_false(readdress());
	add_address(SHARED "/32");
	add_address(SHARED6 "/64");
	assert_true(readdress());
	assert_ptr_equal(rig->plan->tables[0].ipv4.root, root);
	assert_int_equal(type_of(SHARED6), ROUTE_LOCAL);
	expect_via("10.0.0.1", B);
	rig_receive(EAST, arp_frame(RTE_ARP_OP_REQUEST, B, SHARED));
	expect_for(rig_sent(EAST, sizeof(struct rte_arp_hdr)), B);

	/* One that was built before the move does not undo it. */
	assert_int_equal(gateway_attach_ports(rig, older, NULL), 0);
	plan_free(gateway_install(rig, older));
	assert_int_equal(type_of(SHARED), ROUTE_LOCAL);
	rig->mirror.twins[0].address_count = 0;
	assert_true(readdress());
	plan_free_earlier_copies(rig->plan);
	assert_int_equal(type_of(SHARED), ROUTE_CONNECTED);
	expect_via("10.0.0.1", B);

	add_address("10.0.0.1/32");
	assert_false(readdress());
	update();
	assert_int_equal(type_of("10.0.0.1"), ROUTE_LOCAL);
}

/* VRRP 3 for 203.0.113.100, each 0.1 s. */
static const uint8_t advert[] = {0x45, 0, 0, 32, 0,    0, 0,   0, 255, 112, 0, 0, 203, 0, 113, 1,
				 224,  0, 0, 18, 0x31, 1, 100, 1, 0,   10,  0, 0, 203, 0, 113, 100};

static void
an_address_is_abandoned_only_to_another_router(void **state __rte_unused)
{
	const struct neighbor_key own = {address(SHARED), EAST};
	struct vrrp_watch *watch = vrrp_watch_create();

	vrrp_note_packet(watch, EAST, advert, sizeof(advert), false, 1000);
	assert_false(vrrp_is_abandoned(watch, &own, 1100));
	vrrp_note_packet(watch, EAST, advert, sizeof(advert), true, 2000);
	vrrp_note_packet(watch, EAST, advert, sizeof(advert), false, 2300);
	assert_false(vrrp_is_abandoned(watch, &own, 2399));
	assert_true(vrrp_is_abandoned(watch, &own, 2400));
	assert_false(vrrp_is_abandoned(watch, &own, 2700));
	vrrp_note_packet(watch, WEST, advert, sizeof(advert), false, 3000);
	assert_false(vrrp_is_abandoned(watch, &own, 3000));
	vrrp_note_packet(watch, EAST, advert, sizeof(advert), false, 3000);
	assert_true(vrrp_note_packet(watch, EAST, advert, sizeof(advert), true, 3001));
	assert_false(vrrp_is_abandoned(watch, &own, 3001));
	for (int round = 0; round < 50000; round++) {
		uint8_t damaged[sizeof(advert)];
		const size_t size = mutate(memcpy(damaged, advert, sizeof(advert)), sizeof(advert));
		uint8_t *exact = exact_copy(damaged, size);

		vrrp_note_packet(watch, WEST, exact, size, round % 2, 3000 + round);
		free(exact);
	}
	assert_true(vrrp_runs_here(watch, WEST, 0));
	vrrp_forget(watch, WEST);
	assert_false(vrrp_runs_here(watch, WEST, 0));
	free(watch);
}

static struct ip_prefix
random_ipv6_prefix(unsigned int values, uint8_t length)
{
	struct ip_prefix made = prefix("2001::/16");

	for (size_t i = 2; i < BYTES_IN_IPV6; i++)
		made.addr.bytes[i] = random_below(values);
	made.length = length;
	return ip_prefix_network(&made);
}

static void
no_prefix_takes_more_nodes_than_foreseen(void **state __rte_unused)
{
	for (int round = 0; round < 2000; round++) {
		const struct ip_prefix held = random_ipv6_prefix(2, 16 + random_below(40));
		const struct ip_prefix added =
			random_ipv6_prefix(2, held.length + random_below(70));
		const uint32_t first_nodes = trie_nodes_for(&held, NULL);
		struct trie trie;

		assert_int_equal(trie_init(&trie, AF_INET6, 0, 2), 0);
		assert_int_equal(trie_add(&trie, &held, 1) + trie_add(&trie, &added, 2), 0);
		assert_int_equal(trie.node_count, first_nodes + trie_nodes_for(&added, &held));
		trie_free(&trie);
	}
}

/* A plan that could not be built would also keep addresses from moving. */
static void
routes_past_the_lookup_memory_are_skipped(void **state __rte_unused)
{
	const struct ip_prefix *last = NULL;
	struct merger *merger;
	size_t nodes = 0;

	start(TWINNED);
	for (int i = 0; i < 100000; i++)
		change(MIRROR_ADD,
		       ip_prefix_text((struct ip_prefix[]){random_ipv6_prefix(256, 128)}).text, 0,
		       "2001:db8::4");
	change(MIRROR_ADD, "10.0.0.1/32", 0, B);
	merger = merger_create(rig->config, &rig->mirror);
	require(merger != NULL);
	assert_int_equal(merger->routes + merger->skipped.count, 100001);
	assert_non_null(strstr(merger->skipped.named[0].reason, "lookup memory"));
	assert_false(ip_is_v6(&merger->config.routes[0].prefix.addr));
	for (unsigned int i = 1; i < merger->routes; last = &merger->config.routes[i++].prefix)
		nodes += trie_nodes_for(&merger->config.routes[i].prefix, last);
	assert_in_range(nodes / TRIE_NODES_PER_MIB, TRIE_MAX_MIB * 9 / 10, TRIE_MAX_MIB - 1);
	merger_free(merger);
}

static void
news_that_is_ambiguous_asks_for_a_dump(void **state __rte_unused)
{
	start(TWINNED);
	assert_int_equal(change(MIRROR_DELETE, "10.0.0.0/8", 0, B), MIRROR_SAME);
	assert_int_equal(change(MIRROR_ADD, "10.0.0.0/8", 0, B), MIRROR_CHANGED);
	assert_int_equal(change(MIRROR_ADD, "10.0.0.0/8", 0, B), MIRROR_SAME);
	assert_int_equal(change(MIRROR_ADD, "10.0.0.0/8", 0, SHARED), MIRROR_UNSURE);
	assert_int_equal(change(MIRROR_DELETE, "10.0.0.0/8", 0, SHARED), MIRROR_UNSURE);
	assert_int_equal(change(MIRROR_REPLACE, "10.0.0.0/8", 0, SHARED), MIRROR_CHANGED);
	assert_int_equal(change(MIRROR_LIST, "10.0.0.0/8", 0, B), MIRROR_SAME);
	assert_int_equal(change(MIRROR_DELETE, "10.0.0.0/8", 0, SHARED), MIRROR_UNSURE);
}

static void
build_multipath(union netlink_request *message)
{
	struct nlmsghdr *header = &message->header;
	struct nlattr *list;

	*(struct rtmsg *)netlink_begin(message, RTM_NEWROUTE, 0, sizeof(struct rtmsg)) =
		(struct rtmsg){AF_INET, 8, .rtm_table = RT_TABLE_MAIN, .rtm_type = RTN_UNICAST};
	mnl_attr_put_u32(header, RTA_DST, address("10.0.0.0").v4);
	mnl_attr_put_u32(header, RTA_PRIORITY, 20);
	list = mnl_attr_nest_start(header, RTA_MULTIPATH);
	for (int i = 0; i < 4; i++) {
		*(struct rtnexthop *)mnl_nlmsg_put_extra_header(header, sizeof(struct rtnexthop)) =
			(struct rtnexthop){16, i == 1 ? RTNH_F_DEAD : 0, 0, IFINDEX + (i == 2)};
		mnl_attr_put_u32(header, RTA_GATEWAY, address(B).v4 + htonl(i));
	}
	mnl_attr_nest_end(header, list);
}

static void
messages_are_read_within_their_bounds(void **state __rte_unused)
{
	union netlink_request message;
	union mirror_route_room room;
	struct ip_prefix found;

	start(TWINNED);
	build_multipath(&message);
	assert_true(message_route(&message.header, &rig->mirror, &room));
	assert_string_equal(ip_prefix_text(&room.route.prefix).text, "10.0.0.0/8");
	assert_int_equal(room.route.metric, 20);
	assert_int_equal(room.route.hop_count, 2);
	assert_string_equal(ip_addr_text(&room.route.hops[1].via).text, "203.0.113.5");
	for (int round = 0; round < 50000; round++) {
		struct nlmsghdr *copy;

		build_multipath(&message);
		message.header.nlmsg_len = mnl_nlmsg_size(
			mutate(&message.header + 1, mnl_nlmsg_get_payload_len(&message.header)));
		copy = exact_copy(&message, message.header.nlmsg_len);
		message_ifindex(copy);
		if (message_address(copy, &found))
			assert_true(found.length <= ip_bits(&found.addr));
		if (message_route(copy, &rig->mirror, &room))
			assert_true(mirror_change_route(&rig->mirror.routes, MIRROR_REPLACE,
							&room.route) != MIRROR_NO_MEMORY);
		free(copy);
	}
	assert_true(update()->routes > 100);
}

int
run_mirror_cases(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(an_address_is_announced_repeatedly_and_answered_for),
		RIG_TEST(what_cannot_be_used_is_counted_and_named),
		RIG_TEST(subnets_win_then_the_file_then_the_lowest_metric),
		RIG_TEST(multipath_routes_carry_flows_on_each_hop),
		RIG_TEST(no_route_falls_to_a_shorter_one_unnoticed),
		RIG_TEST(a_moved_address_needs_no_new_tables),
		cmocka_unit_test(an_address_is_abandoned_only_to_another_router),
		cmocka_unit_test(no_prefix_takes_more_nodes_than_foreseen),
		RIG_TEST(routes_past_the_lookup_memory_are_skipped),
		RIG_TEST(news_that_is_ambiguous_asks_for_a_dump),
		RIG_TEST(messages_are_read_within_their_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
