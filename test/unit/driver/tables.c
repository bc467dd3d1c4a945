/* SPDX-License-Identifier: BSD-3-Clause */

/* The tables that lcores and control share. */

#include <errno.h>
#include <pthread.h>

#include "check.h"
#include "shared/tables.h"
#include "start_eal.h"

static struct ipoib_waker waker = {.signalled = true};
static struct ipoib_peer_table table;
static const struct rte_pmd_ipoib_addr some_addr = {.qpn = {0, 0, 0x48}, .gid = {0xfe, [15] = 1}};

static int
set_up(void **state __rte_unused)
{
	return ipoib_peer_table_init(&table, &waker, SOCKET_ID_ANY);
}

static int
tear_down(void **state __rte_unused)
{
	ipoib_peer_table_fini(&table);
	return 0;
}

static rte_pmd_ipoib_peer_t
open_peer(void)
{
	rte_pmd_ipoib_peer_t handle;

	require(ipoib_peer_table_open(&table, &some_addr, &handle) == 0);
	return handle;
}

/* A path whose fields all follow from its LID, so that a mix of two shows. */
static void
publish(rte_pmd_ipoib_peer_t handle, uint16_t lid)
{
	ipoib_peer_table_publish(&table, handle,
				 &(struct ipoib_peer_path){
					 .state = RTE_PMD_IPOIB_PEER_READY,
					 .av = {.key.dc_key = lid, .rlid = lid},
					 .lid = lid,
					 .mtu = lid % 2 == 0 ? 2048 : 4096,
				 });
}

static enum ipoib_peer_way
claim(rte_pmd_ipoib_peer_t handle)
{
	struct ipoib_peer_path path;

	return ipoib_peer_table_claim(&table, handle, true, &path);
}

static bool
is_fast(rte_pmd_ipoib_peer_t handle, uint32_t len)
{
	uint64_t av;

	return ipoib_peer_short_av(table.fast, handle, len, &av);
}

static void
see_changes(void)
{
	rte_pmd_ipoib_peer_t handle;
	struct ipoib_peer_wishes wishes;

	while (ipoib_peer_table_next_change(&table, &handle, &wishes))
		ipoib_peer_table_recycle(&table, handle);
}

static void
the_direct_way_opens_only_behind_the_last_held_packet(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = open_peer();

	for (int i = 0; i < IPOIB_HOLD_PER_PEER; i++)
		assert_int_equal(claim(peer), IPOIB_WAY_DETOUR);
	assert_int_equal(claim(peer), IPOIB_WAY_FULL);
	publish(peer, 2);
	assert_int_equal(claim(peer), IPOIB_WAY_WAIT);
	ipoib_peer_table_count_detoured(&table, peer, -IPOIB_HOLD_PER_PEER);
	assert_int_equal(claim(peer), IPOIB_WAY_DETOUR);
	assert_false(ipoib_peer_table_go_direct(&table, peer));
	assert_false(is_fast(peer, 64));

	ipoib_peer_table_count_detoured(&table, peer, -1);
	assert_true(ipoib_peer_table_go_direct(&table, peer));
	assert_int_equal(claim(peer), IPOIB_WAY_DIRECT);
	assert_true(is_fast(peer, 2048));
	assert_false(is_fast(peer, 2049));
	assert_false(is_fast(peer, 0));
}

static void
a_released_handle_never_reaches_the_next_owner_of_its_slot(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t old = open_peer();
	rte_pmd_ipoib_peer_t handle;
	int opened = 0;

	assert_int_equal(claim(old), IPOIB_WAY_DETOUR);
	assert_int_equal(ipoib_peer_table_release(&table, old), 0);
	assert_int_equal(ipoib_peer_table_release(&table, old), -ENOENT);
	see_changes();
	while (ipoib_peer_table_open(&table, &some_addr, &handle) == 0)
		opened++;
	/* Two slots are reserved, and one still has a held packet. */
	assert_int_equal(opened, IPOIB_PEER_SLOTS - 3);
	ipoib_peer_table_count_detoured(&table, old, -1);
	assert_true(ipoib_peer_table_recycle(&table, old));

	handle = open_peer();
	assert_int_equal(ipoib_peer_slot_of(handle), ipoib_peer_slot_of(old));
	publish(handle, 2);
	assert_true(ipoib_peer_table_go_direct(&table, handle));
	assert_true(is_fast(handle, 64));
	assert_false(is_fast(old, 64));
	assert_int_equal(claim(old), IPOIB_WAY_STALE);
	assert_int_equal(ipoib_peer_table_refresh(&table, old), -ENOENT);
	assert_int_equal(ipoib_peer_table_release(&table, old), -ENOENT);
}

static void
made_up_handles_are_stale(void **state __rte_unused)
{
	uint64_t seed = 6;

	ipoib_peer_table_open_broadcast(&table, &some_addr);
	assert_int_equal(ipoib_peer_table_release(&table, RTE_PMD_IPOIB_PEER_BROADCAST), -ENOENT);
	assert_int_equal(claim(RTE_PMD_IPOIB_PEER_NONE), IPOIB_WAY_STALE);
	for (int round = 0; round < 100000; round++) {
		const uint64_t handle = ((uint64_t)next_random(&seed) << (round % 33)) + 2;

		assert_false(is_fast(handle, 64));
		assert_int_equal(claim(handle), IPOIB_WAY_STALE);
		assert_int_equal(ipoib_peer_table_release(&table, handle), -ENOENT);
	}
}

static bool publishing;

static void *
publish_many(void *handle)
{
	for (uint32_t i = 0; i < 1000000; i++)
		publish(*(rte_pmd_ipoib_peer_t *)handle, i);
	__atomic_store_n(&publishing, false, __ATOMIC_RELEASE);
	return NULL;
}

static void
a_reader_sees_one_path_or_the_other_and_never_a_mix(void **state __rte_unused)
{
	rte_pmd_ipoib_peer_t peer = open_peer();
	pthread_t writer;
	int mixes = 0;

	publish(peer, 0);
	ipoib_peer_table_go_direct(&table, peer);
	publishing = true;
	require(pthread_create(&writer, NULL, publish_many, &peer) == 0);
	do {
		struct ipoib_peer_path path = {0};
		uint64_t av;
		uint16_t lid;

		mixes += ipoib_peer_table_claim(&table, peer, false, &path) != IPOIB_WAY_DIRECT ||
			 path.av.key.dc_key != path.lid || path.av.rlid != path.lid;
		mixes += !ipoib_peer_short_av(table.fast, peer, 64, &av);
		memcpy(&lid, (uint8_t *)&av + 6, sizeof(lid));
		mixes += *(uint8_t *)&av != (lid % 2 == 0 ? 8 : 16);
	} while (__atomic_load_n(&publishing, __ATOMIC_ACQUIRE));
	pthread_join(writer, NULL);
	assert_int_equal(mixes, 0);
}

static void
the_key_map_agrees_with_an_array(void **state __rte_unused)
{
	/* As many keys as the most stations have, and as alike as their LIDs and QPNs are. */
	static uint64_t model[3 * 16384];
	static struct ipoib_key_map map;
	uint64_t seed = 7;

	ipoib_key_map_init(&map);
	for (int round = 0; round < 1000000; round++) {
		const uint32_t index = next_random(&seed) % RTE_DIM(model);
		const uint64_t key =
			rte_cpu_to_be_64((uint64_t)(index / 3 + 1) << 32 | (0x48 + index % 3));

		assert_int_equal(ipoib_key_map_get(&map, key), model[index]);
		ipoib_key_map_remove(&map, key, model[index] + 1);
		assert_int_equal(ipoib_key_map_get(&map, key), model[index]);
		if (round % 8 == 0) {
			ipoib_key_map_remove(&map, key, model[index]);
			model[index] = 0;
		} else {
			model[index] = round;
			assert_true(ipoib_key_map_set(&map, key, round));
		}
	}
	assert_false(ipoib_key_map_set(&map, IPOIB_KEY_NEVER_USED, 1));
	assert_int_equal(ipoib_key_map_get(&map, IPOIB_KEY_NEVER_USED), 0);
}

#define with_table(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		with_table(the_direct_way_opens_only_behind_the_last_held_packet),
		with_table(a_released_handle_never_reaches_the_next_owner_of_its_slot),
		with_table(made_up_handles_are_stale),
		with_table(a_reader_sees_one_path_or_the_other_and_never_a_mix),
		cmocka_unit_test(the_key_map_agrees_with_an_array),
	};
	int failures;

	start_eal();
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	rte_eal_cleanup();
	return failures;
}
