/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/nftables.h"

#include <errno.h>
#include <linux/netfilter/nfnetlink.h>
#include <stdio.h>
#include <sys/socket.h>

/* The numbers by which the program nft knows how to print a set's keys. */
#define KEY_TYPE_IPV4 7
#define KEY_TYPE_IPV6 8
/* An attribute's length has 16 bits. */
#define KEYS_PER_MESSAGE 1024

struct expression {
	struct nlattr *element;
	struct nlattr *data;
};

static void
put_number(struct nft_batch *batch, uint16_t type, uint32_t number)
{
	mnl_attr_put_u32(batch->message, type, htonl(number));
}

static void
put_value(struct nft_batch *batch, uint16_t type, const void *value, size_t size)
{
	struct nlattr *data = mnl_attr_nest_start(batch->message, type);

	mnl_attr_put(batch->message, NFTA_DATA_VALUE, size, value);
	mnl_attr_nest_end(batch->message, data);
}

static void *
end_message(struct nft_batch *batch)
{
	if (batch->expressions != NULL)
		mnl_attr_nest_end(batch->message, batch->expressions);
	batch->expressions = NULL;
	return batch->message != NULL ? mnl_nlmsg_get_payload_tail(batch->message) : batch->bytes;
}

static void
begin_message(struct nft_batch *batch, uint16_t type, uint16_t flags)
{
	batch->message = mnl_nlmsg_put_header(end_message(batch));
	batch->message->nlmsg_type = type;
	batch->message->nlmsg_flags = NLM_F_REQUEST | flags;
	*(struct nfgenmsg *)mnl_nlmsg_put_extra_header(batch->message, sizeof(struct nfgenmsg)) =
		(struct nfgenmsg){batch->family, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES)};
}

/* Every kind of object has its table's name as its first attribute. */
static void
begin_change(struct nft_batch *batch, enum nf_tables_msg_types type)
{
	begin_message(batch, NFNL_SUBSYS_NFTABLES << 8 | type,
		      type == NFT_MSG_DELTABLE	? 0
		      : type == NFT_MSG_NEWRULE ? NLM_F_CREATE | NLM_F_APPEND
						: NLM_F_CREATE);
	mnl_attr_put_strz(batch->message, NFTA_TABLE_NAME, batch->table);
}

void
nft_begin(struct nft_batch *batch, struct mnl_socket *socket)
{
	memset(batch, 0, sizeof(*batch));
	batch->socket = socket;
	snprintf(batch->table, sizeof(batch->table), "ipoib-fwd-%u", mnl_socket_get_portid(socket));
	begin_message(batch, NFNL_MSG_BATCH_BEGIN, 0);
}

/* The kernel works within the sending call, and answers only with errors. */
int
nft_commit(struct nft_batch *batch, bool is_trial)
{
	struct {
		struct nlmsghdr header;
		int error;
	} answer = {0};
	int ret = 0;

	if (!is_trial)
		begin_message(batch, NFNL_MSG_BATCH_END, 0);
	if (mnl_socket_sendto(batch->socket, batch->bytes,
			      (char *)end_message(batch) - (char *)batch->bytes) < 0)
		return -errno;
	while (recv(mnl_socket_get_fd(batch->socket), &answer, sizeof(answer), MSG_DONTWAIT) > 0 ||
	       errno == ENOBUFS) {
		if (ret == 0)
			ret = answer.header.nlmsg_type == NLMSG_ERROR ? answer.error : -ENOBUFS;
	}
	return ret;
}

void
nft_table(struct nft_batch *batch, uint8_t family)
{
	batch->family = family;
	/* Deleting a table that does not exist would fail the transaction. */
	begin_change(batch, NFT_MSG_NEWTABLE);
	put_number(batch, NFTA_TABLE_FLAGS, NFT_TABLE_F_OWNER);
	begin_change(batch, NFT_MSG_DELTABLE);
	begin_change(batch, NFT_MSG_NEWTABLE);
	put_number(batch, NFTA_TABLE_FLAGS, NFT_TABLE_F_OWNER);
}

void
nft_chain(struct nft_batch *batch, const char *chain, uint32_t hook)
{
	struct nlattr *place;

	begin_change(batch, NFT_MSG_NEWCHAIN);
	mnl_attr_put_strz(batch->message, NFTA_CHAIN_NAME, chain);
	mnl_attr_put_strz(batch->message, NFTA_CHAIN_TYPE, "filter");
	place = mnl_attr_nest_start(batch->message, NFTA_CHAIN_HOOK);
	put_number(batch, NFTA_HOOK_HOOKNUM, hook);
	put_number(batch, NFTA_HOOK_PRIORITY, 0);
	mnl_attr_nest_end(batch->message, place);
}

static const char *
set_name(uint32_t family)
{
	return family == AF_INET6 ? "twins6" : "twins4";
}

static size_t
address_size(uint32_t family)
{
	return family == AF_INET6 ? BYTES_IN_IPV6 : sizeof(rte_be32_t);
}

void
nft_set(struct nft_batch *batch, uint32_t family, const struct ip_addr *addresses,
	unsigned int count)
{
	struct nlattr *list = NULL, *element;
	unsigned int keys = 0;

	begin_change(batch, NFT_MSG_NEWSET);
	mnl_attr_put_strz(batch->message, NFTA_SET_NAME, set_name(family));
	put_number(batch, NFTA_SET_ID, family);
	put_number(batch, NFTA_SET_KEY_TYPE, family == AF_INET6 ? KEY_TYPE_IPV6 : KEY_TYPE_IPV4);
	put_number(batch, NFTA_SET_KEY_LEN, address_size(family));
	for (const struct ip_addr *addr = addresses; addr < addresses + count; addr++) {
		if (addr->family != family)
			continue;
		if (keys++ % KEYS_PER_MESSAGE == 0) {
			begin_change(batch, NFT_MSG_NEWSETELEM);
			mnl_attr_put_strz(batch->message, NFTA_SET_ELEM_LIST_SET, set_name(family));
			list = mnl_attr_nest_start(batch->message, NFTA_SET_ELEM_LIST_ELEMENTS);
		}
		element = mnl_attr_nest_start(batch->message, NFTA_LIST_ELEM);
		put_value(batch, NFTA_SET_ELEM_KEY, addr->bytes, address_size(family));
		mnl_attr_nest_end(batch->message, element);
		mnl_attr_nest_end(batch->message, list);
	}
}

void
nft_rule(struct nft_batch *batch, const char *chain)
{
	begin_change(batch, NFT_MSG_NEWRULE);
	mnl_attr_put_strz(batch->message, NFTA_RULE_CHAIN, chain);
	batch->expressions = mnl_attr_nest_start(batch->message, NFTA_RULE_EXPRESSIONS);
}

static struct expression
begin_expression(struct nft_batch *batch, const char *name)
{
	struct nlattr *element = mnl_attr_nest_start(batch->message, NFTA_LIST_ELEM);

	mnl_attr_put_strz(batch->message, NFTA_EXPR_NAME, name);
	return (struct expression){element, mnl_attr_nest_start(batch->message, NFTA_EXPR_DATA)};
}

static void
end_expression(struct nft_batch *batch, struct expression expression)
{
	mnl_attr_nest_end(batch->message, expression.data);
	mnl_attr_nest_end(batch->message, expression.element);
}

/* Takes NFTA_PAYLOAD_DREG to load the register, or NFTA_PAYLOAD_SREG to store it. */
static void
move_bytes(struct nft_batch *batch, uint16_t direction, uint32_t offset, size_t size)
{
	const struct expression payload = begin_expression(batch, "payload");

	put_number(batch, direction, NFT_REG_1);
	put_number(batch, NFTA_PAYLOAD_BASE, NFT_PAYLOAD_NETWORK_HEADER);
	put_number(batch, NFTA_PAYLOAD_OFFSET, offset);
	put_number(batch, NFTA_PAYLOAD_LEN, size);
	end_expression(batch, payload);
}

static void
compare(struct nft_batch *batch, enum nft_cmp_ops operation, const void *value, size_t size)
{
	const struct expression cmp = begin_expression(batch, "cmp");

	put_number(batch, NFTA_CMP_SREG, NFT_REG_1);
	put_number(batch, NFTA_CMP_OP, operation);
	put_value(batch, NFTA_CMP_DATA, value, size);
	end_expression(batch, cmp);
}

void
nft_match_meta(struct nft_batch *batch, enum nft_meta_keys key, const void *value, size_t size)
{
	const struct expression meta = begin_expression(batch, "meta");

	put_number(batch, NFTA_META_DREG, NFT_REG_1);
	put_number(batch, NFTA_META_KEY, key);
	end_expression(batch, meta);
	compare(batch, NFT_CMP_EQ, value, size);
}

void
nft_match_range(struct nft_batch *batch, uint32_t offset, const void *lowest, const void *highest,
		size_t size)
{
	move_bytes(batch, NFTA_PAYLOAD_DREG, offset, size);
	compare(batch, NFT_CMP_GTE, lowest, size);
	compare(batch, NFT_CMP_LTE, highest, size);
}

void
nft_match_set(struct nft_batch *batch, uint32_t offset, uint32_t family)
{
	struct expression lookup;

	move_bytes(batch, NFTA_PAYLOAD_DREG, offset, address_size(family));
	lookup = begin_expression(batch, "lookup");
	put_number(batch, NFTA_LOOKUP_SREG, NFT_REG_1);
	mnl_attr_put_strz(batch->message, NFTA_LOOKUP_SET, set_name(family));
	end_expression(batch, lookup);
}

void
nft_write(struct nft_batch *batch, uint32_t offset, const void *value, size_t size)
{
	const struct expression immediate = begin_expression(batch, "immediate");

	put_number(batch, NFTA_IMMEDIATE_DREG, NFT_REG_1);
	put_value(batch, NFTA_IMMEDIATE_DATA, value, size);
	end_expression(batch, immediate);
	move_bytes(batch, NFTA_PAYLOAD_SREG, offset, size);
}

void
nft_verdict(struct nft_batch *batch, uint32_t verdict)
{
	const struct expression immediate = begin_expression(batch, "immediate");
	struct nlattr *data, *inner;

	put_number(batch, NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);
	data = mnl_attr_nest_start(batch->message, NFTA_IMMEDIATE_DATA);
	inner = mnl_attr_nest_start(batch->message, NFTA_DATA_VERDICT);
	put_number(batch, NFTA_VERDICT_CODE, verdict);
	mnl_attr_nest_end(batch->message, inner);
	mnl_attr_nest_end(batch->message, data);
	end_expression(batch, immediate);
}
