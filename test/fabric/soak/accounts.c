/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include <jansson.h>

#include "accounts.h"
#include "check.h"

#define MAX_XSTATS 256

struct messages {
	uint64_t sent;
	uint64_t received;
};

static struct account {
	struct messages at_attach;
	bool expects_removal;
	uint64_t unconfirmed_before;
} accounts[NODES];

static struct rte_eth_xstat_name names[MAX_XSTATS];
static uint64_t totals[MAX_XSTATS];
static uint64_t total_accepted, total_sent, total_twice;

/* What the adapter has done, whatever the driver believes. */
static struct messages
messages_of(const struct node *node)
{
	FILE *output = popen("softib status --json", "r");
	json_int_t sent = 0, received = 0;
	json_t *status;
	char name[8];

	require(output != NULL);
	status = json_loadf(output, 0, NULL);
	require(pclose(output) == 0);
	snprintf(name, sizeof(name), "n%u", node->index);
	require(json_unpack(status, "{s{s{s{sI sI}}}}", "nodes", name, "messages", "sent", &sent,
			    "received", &received) == 0);
	json_decref(status);
	return (struct messages){sent, received};
}

static int
read_xstats(const struct node *node, struct rte_eth_xstat values[MAX_XSTATS])
{
	const int count = rte_eth_xstats_get(node->port, values, MAX_XSTATS);

	require(count <= MAX_XSTATS && rte_eth_xstats_get_names(node->port, names, count) == count);
	return count;
}

static uint64_t
sum_of(const struct node *node, const char *prefix)
{
	struct rte_eth_xstat values[MAX_XSTATS];
	uint64_t sum = 0;

	for (int i = read_xstats(node, values) - 1; i >= 0; i--)
		if (strncmp(names[i].name, prefix, strlen(prefix)) == 0)
			sum += values[i].value;
	return sum;
}

/* The drops of packets that were in a send ring, and so are in opackets too. */
static uint64_t
unconfirmed(const struct node *node)
{
	return sum_of(node, "tx_drop_completion_error") + sum_of(node, "tx_drop_connection_lost") +
	       sum_of(node, "tx_drop_queue_reset");
}

static uint64_t
of_all_queues(const uint64_t counts[QUEUES])
{
	uint64_t sum = 0;

	for (unsigned int queue = 0; queue < QUEUES; queue++)
		sum += counts[queue];
	return sum;
}

static void
expect_between(const struct node *node, const char *what, int64_t value, int64_t low, int64_t high)
{
	struct rte_eth_xstat values[MAX_XSTATS];

	if (value >= low && value <= high)
		return;
	for (int i = read_xstats(node, values) - 1; i >= 0; i--)
		if (values[i].value != 0)
			printf(" %s=%" PRIu64, names[i].name, values[i].value);
	fail_msg("n%u: %s is %" PRId64 ", not %" PRId64 " to %" PRId64, node->index, what, value,
		 low, high);
}

/* Returns how many sent packets are counted as dropped too. */
static uint64_t
check_sends(const struct node *node, uint64_t sent)
{
	const struct account *account = &accounts[node->index];
	const uint64_t taken = of_all_queues(node->accepted) + sum_of(node, "tx_announcements");
	const int64_t twice = sent + sum_of(node, "tx_drop_") - taken;

	expect_between(node, "sent plus dropped less accepted", twice, 0,
		       account->expects_removal ? unconfirmed(node) - account->unconfirmed_before
						: 0);
	expect_between(node, "opackets less sent", port_stats(node->port).opackets - sent, -twice,
		       unconfirmed(node));
	return twice;
}

/* A receive that has failed is no message, but one that the driver has made up is. */
static void
check_receives(const struct node *node, uint64_t received)
{
	const uint64_t delivered = of_all_queues(node->received);
	const uint64_t dropped =
		sum_of(node, "rx_drop_") - sum_of(node, "rx_drop_completion_error");

	expect_between(node, "ipackets less delivered", port_stats(node->port).ipackets - delivered,
		       0, 0);
	expect_between(node, "delivered plus dropped less received",
		       delivered + dropped - received - sum_of(node, "too_big_answers"), 0, 0);
}

void
accounts_check(const struct node *node)
{
	const struct messages before = accounts[node->index].at_attach;
	const struct messages now = messages_of(node);

	check_sends(node, now.sent - before.sent);
	check_receives(node, now.received - before.received);
}

void
accounts_expect_removal(const struct node *node)
{
	accounts[node->index].expects_removal = true;
	accounts[node->index].unconfirmed_before = unconfirmed(node);
}

void
accounts_close(const struct node *node)
{
	struct account *account = &accounts[node->index];
	const struct messages now = messages_of(node);
	struct rte_eth_xstat values[MAX_XSTATS];

	total_twice += check_sends(node, now.sent - account->at_attach.sent);
	check_receives(node, now.received - account->at_attach.received);
	total_sent += now.sent - account->at_attach.sent;
	total_accepted += of_all_queues(node->accepted);
	for (int i = read_xstats(node, values) - 1; i >= 0; i--)
		totals[i] += values[i].value;
	*account = (struct account){.at_attach = now};
}

uint64_t
accounts_total(const char *name)
{
	size_t i = 0;

	while (i < MAX_XSTATS && strcmp(names[i].name, name) != 0)
		i++;
	require(i < MAX_XSTATS);
	return totals[i];
}

void
accounts_print(void)
{
	printf("%-32s %12" PRIu64 "\n", "accepted by the driver", total_accepted);
	printf("%-32s %12" PRIu64 "\n", "sent by the adapters", total_sent);
	printf("%-32s %12" PRIu64 "\n", "  and dropped too, at a removal", total_twice);
	for (size_t i = 0; i < MAX_XSTATS; i++)
		if (totals[i] != 0 && strstr(names[i].name, "x_q") != names[i].name + 1)
			printf("%-32s %12" PRIu64 "\n", names[i].name, totals[i]);
}
