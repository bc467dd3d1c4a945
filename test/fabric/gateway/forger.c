/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * forger LID QPN: asks that port for 198.18.0.1 and 2001:db8::1 in turn, until it is ended. Each
 * question comes from another IP address. In every fourth run of them, each also has a QPN or a
 * GID that nothing has.
 */

#include <netinet/icmp6.h>
#include <signal.h>
#include <unistd.h>

#include <rte_ip.h>

#include "check.h"
#include "linux_bytes.h"
#include "verbs_host.h"

#define OWN6 "20010db8000000000000000000000001"
#define PAUSE_US 1000
#define RUN_LENGTH 8192

static volatile sig_atomic_t is_ending;

static void
end(int signal __rte_unused)
{
	is_ending = true;
}

static struct rte_pmd_ipoib_addr
forge(const struct verbs_host *host, uint32_t number)
{
	struct rte_pmd_ipoib_addr addr = verbs_host_addr(host, 0);

	if (number / RUN_LENGTH % 4 != 0)
		return addr;
	addr.flags = RTE_PMD_IPOIB_ADDR_FLAG_RC;
	addr.qpn[0] = 1 + number % 127;
	if (number % 3 == 0)
		memcpy(addr.gid + 10, &number, sizeof(number));
	return addr;
}

static void
post_arp(struct verbs_host *host, uint32_t qpn, uint32_t number)
{
	struct {
		struct rte_pmd_ipoib_hdr header;
		struct rte_pmd_ipoib_arp arp;
	} packet = {0};

	unhex("08060000 0020080014040001" ADDR_A "00000000" NO_ADDR "c6120001", &packet);
	packet.arp.sender = forge(host, number);
	packet.arp.sender_ip = rte_cpu_to_be_32(RTE_IPV4(198, 18, 1, 0) + number % 65000);
	verbs_host_post(host, 0, qpn, &packet, sizeof(packet));
}

static void
post_solicitation(struct verbs_host *host, uint32_t qpn, uint32_t number)
{
	struct {
		struct rte_pmd_ipoib_hdr header;
		struct rte_ipv6_hdr ip;
		struct nd_neighbor_solicit nd;
		uint8_t option_start[4];
		struct rte_pmd_ipoib_addr addr;
	} packet = {0};

	unhex("86dd0000 6000000000303aff 20010db8000000000001000000000000" OWN6
	      "8700000000000000" OWN6 "01030000" ADDR_A,
	      &packet);
	packet.addr = forge(host, number);
	memcpy((uint8_t *)&packet.ip.src_addr + 12, &number, sizeof(number));
	packet.nd.nd_ns_cksum = rte_ipv6_udptcp_cksum(&packet.ip, &packet.nd);
	verbs_host_post(host, 0, qpn, &packet, sizeof(packet));
}

int
main(int argc, char **argv)
{
	struct verbs_host *host;
	uint32_t qpn;

	require(argc == 3);
	signal(SIGTERM, end);
	host = verbs_host_open(1, 1);
	host->to_lid = strtoul(argv[1], NULL, 0);
	qpn = strtoul(argv[2], NULL, 0);
	for (uint32_t number = 0; !is_ending; usleep(PAUSE_US)) {
		while (host->posted < VERBS_MAX_POSTED) {
			post_arp(host, qpn, number++);
			post_solicitation(host, qpn, number++);
		}
		verbs_host_flush(host);
	}
	verbs_host_close(host);
	return 0;
}
