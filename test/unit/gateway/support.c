/* SPDX-License-Identifier: BSD-3-Clause */

#include "support.h"

#include <stdlib.h>
#include <string.h>

#define TEST_MBUFS 4095

struct rte_mempool *test_pool;

struct ip_addr
address(const char *text)
{
	struct ip_addr addr;

	assert_int_equal(ip_addr_parse(text, &addr), 0);
	return addr;
}

struct config *
read_config(const char *text, size_t size, struct config_error *error)
{
	FILE *file = fmemopen((void *)text, size, "r");
	struct config *config;

	assert_non_null(file);
	config = config_read(file, error);
	fclose(file);
	return config;
}

struct config *
good_config(const char *text)
{
	struct config_error error;
	struct config *config = read_config(text, strlen(text), &error);

	if (config == NULL) {
		fail_msg("line %u: %s", error.line, error.text);
		abort();
	}
	return config;
}

size_t
mutate(void *bytes, size_t size)
{
	uint8_t *data = bytes;

	for (uint32_t changes = 1 + random_below(3); changes > 0; changes--) {
		/* A byte from elsewhere in the input is more likely to mean something. */
		uint8_t value = random_below(2) ? random_below(256) : data[random_below(size)];

		data[random_below(size)] = value;
	}
	return random_below(4) == 0 ? 1 + random_below(size) : size;
}

int
start_eal_and_pool(void **state __rte_unused)
{
	start_eal();
	test_pool = rte_pktmbuf_pool_create("test", TEST_MBUFS, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
					    SOCKET_ID_ANY);
	return test_pool != NULL ? 0 : -1;
}

int
stop_eal(void **state __rte_unused)
{
	rte_mempool_free(test_pool);
	return rte_eal_cleanup();
}

struct rte_mbuf *
new_mbuf(void)
{
	struct rte_mbuf *m = rte_pktmbuf_alloc(test_pool);

	if (m == NULL) {
		fail_msg("mbufs have leaked");
		abort();
	}
	return m;
}
