/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The driver follows EAL's hugepages as they come and go.
 *
 * A real adapter would go on reading a freed page through its old key. softib reads the address,
 * and so would find the new page. Hence two checks: the registration must go with the memory, and
 * softib aborts if its key is used after that.
 */

#include <stdio.h>

#include <rte_malloc.h>

#include "fixture.h"
#include "hugepages.h"

/* Too long to be copied into a descriptor. */
#define LEN 2000
#define PIECES 10
#define PIECE_SIZE (5 * PAGE / 4)
#define MBUFS_PER_PIECE 64

static const char *chosen_devargs;

static unsigned long
registrations(void)
{
	FILE *status = popen("softib status --json", "r");
	unsigned long count = 0;
	char word[64];

	require(status != NULL);
	while (fscanf(status, " %63s", word) == 1)
		if (strcmp(word, "\"mr\":") == 0 && fscanf(status, " %63s", word) == 1)
			count += strtoul(word, NULL, 10);
	require(pclose(status) == 0 && count > 0);
	return count;
}

static bool
is_backed(const void *address)
{
	const struct rte_memseg *page = rte_mem_virt2memseg(address, NULL);

	return page != NULL && page->addr != NULL;
}

/* Larger than what the heap has spare, so that it must grow. */
static uint8_t *
grow(size_t pages)
{
	uint8_t *area = rte_malloc(NULL, pages * PAGE, 0);

	require(area != NULL);
	return area;
}

/* The start of a page that holds nothing but the area. */
static uint8_t *
inside(uint8_t *area)
{
	return RTE_PTR_ALIGN_CEIL(area + PAGE, PAGE);
}

static void
keep_buffer(void *buffer __rte_unused, void *context __rte_unused)
{
}

void
send_from(rte_pmd_ipoib_peer_t peer, uint8_t *buffer)
{
	static struct rte_mbuf_ext_shared_info shared = {.free_cb = keep_buffer};
	static uint32_t number;
	struct rte_mbuf *m = mbuf_with(pool, "", 0);

	memcpy(buffer, numbered_datagram(++number, LEN), LEN);
	rte_mbuf_ext_refcnt_update(&shared, 1);
	rte_pktmbuf_attach_extbuf(m, buffer, RTE_BAD_IOVA, LEN, &shared);
	require(rte_pktmbuf_append(m, LEN) != NULL);
	port_send(addressed(m, peer));
	host_expect(numbered_datagram(number, LEN), LEN);
}

static void
memory_comes_back_at_the_same_address(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	const unsigned long before = registrations();
	uint8_t *first = NULL;

	for (int round = 0; round < 3; round++) {
		uint8_t *area = grow(4);

		first = round == 0 ? area : first;
		assert_ptr_equal(area, first);
		assert_int_equal(registrations(), before + 1);
		send_from(peer, inside(area));
		rte_free(area);
		assert_false(is_backed(inside(first)));
		assert_int_equal(registrations(), before);
	}
	expect_xstat("tx_copied", 0);
}

/* What EAL has when the port starts is registered in one piece. */
static void
the_middle_of_a_registration_comes_back(void **state __rte_unused)
{
	uint8_t *areas[] = {grow(4), grow(8), grow(4)};
	uint8_t *const middle = areas[1];
	rte_pmd_ipoib_peer_t peer;
	unsigned long before;

	fixture_open(chosen_devargs);
	peer = ready_peer(0);
	before = registrations();
	send_from(peer, inside(areas[1]));
	rte_free(areas[1]);
	assert_false(is_backed(inside(areas[1])));
	assert_int_equal(registrations(), before);
	areas[1] = grow(4);
	assert_in_range(inside(areas[1]), middle, middle + 7 * PAGE);
	assert_int_equal(registrations(), before + 1);
	for (size_t i = 0; i < RTE_DIM(areas); i++)
		send_from(peer, inside(areas[i]));
	expect_xstat("tx_copied", 0);
	for (size_t i = 0; i < RTE_DIM(areas); i++)
		rte_free(areas[i]);
	expect_native_traffic(peer);
}

static void
pools_come_and_go_after_the_start(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	const unsigned long before = registrations();

	for (uint32_t round = 0; round < 2; round++) {
		struct rte_mempool *late = rte_pktmbuf_pool_create("late", 255, 0, 0, 32768, 0);

		require(late != NULL);
		assert_true(registrations() > before);
		for (uint32_t i = 0; i < late->size; i++) {
			port_send(addressed(mbuf_with(late, numbered_datagram(i, LEN), LEN), peer));
			host_expect(numbered_datagram(i, LEN), LEN);
		}
		/* Later traffic brings its mbufs back, with the port still running. */
		wait_until((expect_native_traffic(peer), rte_mempool_full(late)));
		pool_destroy(late);
		assert_int_equal(registrations(), before);
	}
	expect_xstat("tx_copied", 0);
}

struct seams {
	uint8_t *at[2 * PIECES];
	unsigned int count;
};

static void
note_seam(enum rte_mem_event event, const void *start, size_t len __rte_unused, void *context)
{
	struct seams *seams = context;

	if (event == RTE_MEM_EVENT_ALLOC && seams->count < RTE_DIM(seams->at))
		seams->at[seams->count++] = RTE_PTR_ADD(start, 0);
}

/*
 * Aligned pieces each make the heap grow, and leave gaps. The other pieces then fill the gaps, so
 * that some lie partly in one registration and partly in the next.
 * A piece's centre is that seam, if it has one.
 */
static void
allocate_pieces(uint8_t *pieces[PIECES], uint8_t *centres[PIECES])
{
	struct seams seams = {.count = 0};

	require(rte_mem_event_callback_register("seams", note_seam, &seams) == 0);
	for (int i = 0; i < PIECES; i++) {
		pieces[i] = rte_malloc(NULL, PIECE_SIZE, i <= PIECES / 2 ? PAGE : 0);
		require(pieces[i] != NULL);
		centres[i] = pieces[i] + PIECE_SIZE / 2;
		for (unsigned int j = 0; j < seams.count; j++)
			if (seams.at[j] > pieces[i] + PAGE / 16 &&
			    seams.at[j] < pieces[i] + PIECE_SIZE - PAGE / 16)
				centres[i] = seams.at[j];
	}
	require(rte_mem_event_callback_unregister("seams", &seams) == 0);
}

/* The centre of each piece lies in the middle of an mbuf. */
static struct rte_mempool *
pool_in_pieces(uint8_t *pieces[PIECES])
{
	struct rte_mempool *made =
		rte_mempool_create_empty("pieces", PIECES * MBUFS_PER_PIECE,
					 sizeof(struct rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE, 0,
					 sizeof(struct rte_pktmbuf_pool_private), 0,
					 RTE_MEMPOOL_F_NO_IOVA_CONTIG | RTE_MEMPOOL_F_NO_SPREAD);
	uint8_t *centres[PIECES];
	size_t stride;

	require(made != NULL);
	rte_pktmbuf_pool_init(made, NULL);
	stride = made->header_size + made->elt_size + made->trailer_size;
	allocate_pieces(pieces, centres);
	for (int i = 0; i < PIECES; i++) {
		char *start = RTE_PTR_SUB(centres[i], (MBUFS_PER_PIECE + 1) * stride / 2);

		start = RTE_PTR_ALIGN_FLOOR(start, RTE_CACHE_LINE_SIZE);
		assert_int_equal(rte_mempool_populate_iova(made, start, RTE_BAD_IOVA,
							   MBUFS_PER_PIECE * stride, NULL, NULL),
				 MBUFS_PER_PIECE);
	}
	rte_mempool_obj_iter(made, rte_pktmbuf_init, NULL);
	return made;
}

static void
a_receive_pool_may_lie_in_several_registrations(void **state __rte_unused)
{
	const rte_pmd_ipoib_peer_t peer = ready_peer(0);
	const unsigned long before = registrations();
	uint8_t *pieces[PIECES];
	struct rte_mempool *spread = pool_in_pieces(pieces);

	assert_true(registrations() >= before + PIECES / 2);
	require(rte_eth_dev_stop(port) == 0);
	port_configure(port, spread, DESCRIPTORS);
	port_start(port);
	/* The pool has no cache, so every mbuf has its turn. */
	for (uint32_t i = 0; i < spread->size + DESCRIPTORS; i++) {
		verbs_host_send(host, 0, port_qpn(port), numbered_datagram(i, LEN), LEN);
		port_send(addressed(port_receive(), peer));
		host_expect(numbered_datagram(i, LEN), LEN);
	}
	/* No key covers the packets that straddle. */
	assert_in_range(port_xstat(port, "tx_copied"), 1, PIECES);
	require(rte_eth_dev_stop(port) == 0);
	port_configure(port, pool, DESCRIPTORS);
	pool_destroy(spread);
	for (int i = 0; i < PIECES; i++)
		rte_free(pieces[i]);
	port_start(port);
	assert_int_equal(registrations(), before);
}

static int
set_up(void **state __rte_unused)
{
	fixture_open(chosen_devargs);
	return 0;
}

int
test_memory(const char *devargs)
{
#define with_port(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		with_port(memory_comes_back_at_the_same_address),
		cmocka_unit_test_teardown(the_middle_of_a_registration_comes_back, tear_down),
		with_port(pools_come_and_go_after_the_start),
		with_port(a_receive_pool_may_lie_in_several_registrations),
	};

	chosen_devargs = devargs;
	return cmocka_run_group_tests_name(devargs, tests, NULL, NULL);
}
