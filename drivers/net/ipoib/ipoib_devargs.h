/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIB_DEVARGS_H
#define IPOIB_DEVARGS_H

#include "shared/tables.h"

#define IPOIB_DEVARGS_USAGE                                                                  \
	"ibdev=<name|pci|guid> port=<int> pkey=<int> mode=datagram framing=ethernet|native " \
	"datapath=auto|mlx5 mac=<mac> peer=<link address>"
#define IPOIB_DEVARGS_ERROR_SIZE 320

struct ipoib_devargs {
	char ibdev[64]; /* empty for any */
	uint8_t port; /* 0 for the first InfiniBand port */
	uint16_t pkey; /* with the membership bit set */
	enum ipoib_framing framing;
	bool has_mac;
	bool has_peer;
	struct rte_ether_addr mac;
	struct rte_pmd_ipoib_addr peer;
};

/* Returns 0, or -EINVAL with a sentence in `error`. */
int ipoib_devargs_parse(const char *text, struct ipoib_devargs *devargs,
			char error[IPOIB_DEVARGS_ERROR_SIZE]);

#endif /* IPOIB_DEVARGS_H */
