/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_NFTABLES_H
#define FWD_HOST_NFTABLES_H

/* Builds a transaction for nftables. Rules are made of expressions that use one register. */

/* The kernel's headers would define what this one does, were they first. */
#include <netinet/in.h>

#include <libmnl/libmnl.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>

#include "ip.h"

struct nft_batch {
	struct mnl_socket *socket;
	char table[32];
	uint8_t family; /* of the last table */
	struct nlmsghdr *message; /* the last */
	struct nlattr *expressions; /* of the last rule, while it is open */
	/* Holds the largest of the fence's tables, and fits a socket's usual buffer. */
	uint32_t bytes[(160 << 10) / sizeof(uint32_t)];
};

void nft_begin(struct nft_batch *batch, struct mnl_socket *socket);
/* Returns 0 or a negative errno. A trial is checked by the kernel, and then undone. */
int nft_commit(struct nft_batch *batch, bool is_trial);

/* Makes or empties the socket's own table, which no other program can change or flush. */
void nft_table(struct nft_batch *batch, uint8_t family);
void nft_chain(struct nft_batch *batch, const char *chain, uint32_t hook);
/* Makes a set of those addresses in a list that are of one IP version. */
void nft_set(struct nft_batch *batch, uint32_t family, const struct ip_addr *addresses,
	     unsigned int count);

void nft_rule(struct nft_batch *batch, const char *chain);
/* These end the rule for a packet that does not match. Offsets are in the network header. */
void nft_match_meta(struct nft_batch *batch, enum nft_meta_keys key, const void *value,
		    size_t size);
void nft_match_range(struct nft_batch *batch, uint32_t offset, const void *lowest,
		     const void *highest, size_t size);
void nft_match_set(struct nft_batch *batch, uint32_t offset, uint32_t family);
void nft_write(struct nft_batch *batch, uint32_t offset, const void *value, size_t size);
/* Takes NF_DROP or NF_ACCEPT. */
void nft_verdict(struct nft_batch *batch, uint32_t verdict);

#endif /* FWD_HOST_NFTABLES_H */
