/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIB_DEVARGS_H
#define IPOIB_DEVARGS_H

#include "datapath/device.h"

#define IPOIB_DEVARGS_USAGE                                                                      \
	"ibdev=<name|pci|guid> port=<int> pkey=<int> mode=datagram|connected "                   \
	"framing=ethernet|native datapath=auto|mlx5|verbs mac=<mac> peer=<link address> "        \
	"max_connections=<int> connection_idle=<seconds> inline=<bytes> compact_av=auto|on|off " \
	"sa_rate=<int> leave_groups=on|off"
#define IPOIB_DEVARGS_ERROR_SIZE RTE_PMD_IPOIB_DEVARGS_TEXT_SIZE

struct ipoib_devargs {
	char ibdev[64]; /* empty for any */
	uint8_t port; /* 0 for the first InfiniBand port */
	uint16_t pkey; /* with the membership bit set */
	uint16_t pkey_if_hex; /* what it would be had its digits followed 0x, or 0 */
	enum ipoib_framing framing;
	enum rte_pmd_ipoib_mode mode;
	struct ipoib_device_options device;
	unsigned int max_connections;
	unsigned int connection_idle;
	unsigned int sa_rate;
	bool leave_groups;
	bool has_mac;
	bool has_peer;
	struct rte_ether_addr mac;
	struct rte_pmd_ipoib_addr peer;
};

/* Returns false unless the text is "datagram" or "connected". */
bool ipoib_mode_parse(const char *text, enum rte_pmd_ipoib_mode *mode);
const char *ipoib_mode_name(enum rte_pmd_ipoib_mode mode);

/* Returns 0, or -EINVAL with a sentence in `error`. */
int ipoib_devargs_parse(const char *text, struct ipoib_devargs *devargs,
			char error[IPOIB_DEVARGS_ERROR_SIZE]);

#endif /* IPOIB_DEVARGS_H */
