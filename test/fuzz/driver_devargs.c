/* SPDX-License-Identifier: BSD-3-Clause */

/* The driver's devargs, and link addresses as text. */

#include <errno.h>
#include <stdlib.h>

#include "control/link.h"
#include "ipoib_devargs.h"
#include "target.h"

#define LINK_ADDRESS "80:00:00:48:fe:80:00:00:00:00:00:00:02:00:00:00:00:00:0a:01"

enum {
	ACCEPTED,
	REFUSED,
	ADDRESS
};
static const char *const goals[] = {"accepted devargs", "refused devargs", "a link address", NULL};

static const char *const seeds[] = {
	"ibdev=mlx5_0,port=1,pkey=0x8010,mode=connected,framing=native,datapath=verbs",
	("ibdev=0000:3b:00.0,mac=02:00:00:00:00:01,peer=" LINK_ADDRESS ",datapath=mlx5"),
	"max_connections=512,connection_idle=60,inline=60,compact_av=off,framing=ethernet",
	"inline=0,compact_av=on,mode=datagram,datapath=auto,ibdev=[a,b]",
	"sa_rate=200,leave_groups=Off,pkey=8001",
	LINK_ADDRESS,
	NULL,
};

static void
check_accepted(const struct ipoib_devargs *devargs)
{
	CHECK(strnlen(devargs->ibdev, sizeof(devargs->ibdev)) < sizeof(devargs->ibdev));
	CHECK(devargs->pkey > IPOIB_PKEY_FULL_MEMBER && devargs->port < UINT8_MAX);
	CHECK(devargs->max_connections >= 1 && devargs->max_connections <= IPOIB_MAX_CONNECTIONS);
	CHECK(devargs->connection_idle >= 1 && devargs->device.inline_limit <= IPOIB_MAX_INLINE);
	CHECK(!devargs->has_mac || rte_is_valid_assigned_ether_addr(&devargs->mac));
	CHECK(!devargs->has_peer || (ipoib_addr_is_unicast(&devargs->peer) &&
				     devargs->framing == IPOIB_FRAMING_ETHERNET));
	fuzz_reach(ACCEPTED);
}

static void
run(const uint8_t *data, size_t size)
{
	char error[IPOIB_DEVARGS_ERROR_SIZE] = "", printed[RTE_PMD_IPOIB_ADDR_FMT_SIZE];
	char *text = strndup((const char *)data, size);
	struct rte_pmd_ipoib_addr addr;
	struct ipoib_devargs devargs;
	int ret;

	CHECK(text != NULL);
	ret = ipoib_devargs_parse(text, &devargs, error);
	if (ret == 0) {
		check_accepted(&devargs);
	} else {
		/* A message that is cut off has lost its cure. */
		CHECK(ret == -EINVAL && error[0] != '\0' && strlen(error) < sizeof(error) - 1);
		fuzz_reach(REFUSED);
	}
	if (rte_pmd_ipoib_addr_parse(text, &addr) == 0) {
		rte_pmd_ipoib_addr_format(printed, &addr);
		CHECK(strcasecmp(printed, text) == 0);
		fuzz_reach(ADDRESS);
	}
	free(text);
}

const struct fuzz_target devargs_target = {"devargs",		NULL,	       run, 50000,
					   .text_seeds = seeds, .goals = goals};
