/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * What the guest's adapter module and the host's bridge say to each other.
 *
 * The module has no transport of its own. Each of its QPs and SRQs is a real one of the bridge,
 * each work request is posted there, and each completion comes from there. So queue depths are the
 * flow control. A QP's work requests complete in order; those of an SRQ do not, and are known by a
 * tag.
 *
 * The channel is reliable, keeps order, and carries a message of any size up to RHCA_MAX_DATA in
 * one piece. Numbers are in the byte order that both ends share. Enumerations and masks have the
 * values of the verbs ABI, which the kernel and libibverbs share too.
 */
#ifndef RHCA_PROTOCOL_H
#define RHCA_PROTOCOL_H

#include <linux/types.h>

/* Enough for the largest message of connected mode. */
#define RHCA_MAX_DATA 65536
#define RHCA_MAX_PKEYS 128
#define RHCA_MAX_DEPTH 4096
#define RHCA_GSI_QPN 1

enum rhca_type {
	/* Calls by the guest, one at a time. Each gets an RHCA_REPLY. */
	RHCA_OPEN, /* an RHCA_PORT comes ahead of the reply */
	RHCA_CREATE_QP, /* the reply has the QPN */
	RHCA_MODIFY_QP,
	RHCA_QUERY_QP, /* the reply has the state */
	RHCA_DESTROY_QP,
	RHCA_ATTACH,
	RHCA_DETACH,
	RHCA_CREATE_SRQ, /* the reply has its number */
	RHCA_DESTROY_SRQ,

	/* Work requests by the guest. Each gets a completion, unless its QP is reset first. */
	RHCA_POST_SEND, /* data: the payload */
	RHCA_POST_RECEIVE, /* to the SRQ, if the message names one */

	/* From the host. */
	RHCA_REPLY,
	RHCA_SENT,
	RHCA_RECEIVED, /* data: all that the adapter wrote, so on UD the GRH area too */
	RHCA_PORT,
	RHCA_EVENT, /* of the QP, or with QPN 0 of the port, whose new state has come before */
};

enum rhca_transport {
	RHCA_GSI,
	RHCA_UD,
	RHCA_RC,
};

/* An SRQ has only the last. A QP on an SRQ names it, and has no receive queue. */
struct rhca_create {
	__u32 transport;
	__u32 send_depth;
	__u32 receive_depth;
};

struct rhca_group {
	__u8 gid[16];
	__u16 lid;
};

struct rhca_address {
	__u8 gid[16];
	__u32 flow_label;
	__u16 lid;
	__u8 sl;
	__u8 path_bits;
	__u8 static_rate;
	__u8 has_grh;
	__u8 hop_limit;
	__u8 traffic_class;
};

struct rhca_modify {
	__u32 mask;
	__u32 state;
	__u32 current_state;
	__u32 qkey;
	__u32 send_psn;
	__u16 pkey_index;
	/* RC only. */
	struct rhca_address address;
	__u32 access;
	__u32 remote_qpn;
	__u32 receive_psn;
	__u8 path_mtu;
	__u8 timeout;
	__u8 retries;
	__u8 rnr_retries;
	__u8 rnr_timer;
	__u8 reads_out;
	__u8 reads_in;
};

/* All zero on RC. */
struct rhca_send {
	struct rhca_address address;
	__u32 remote_qpn;
	__u32 remote_qkey;
	__u16 pkey_index; /* GSI only */
};

struct rhca_reply {
	__u32 error; /* 0 or a positive errno */
	__u32 qp_state;
};

/* Only the status is valid for a send, or after an error. */
struct rhca_completion {
	__u32 status;
	__u32 source_qpn;
	__u16 source_lid;
	__u16 pkey_index; /* GSI only */
	__u8 sl;
	__u8 path_bits;
	__u8 has_grh;
};

/* The data of RHCA_PORT. */
struct rhca_port {
	__be64 node_guid;
	__u8 gid[16];
	__u32 capabilities;
	__u32 max_message_size;
	__u16 lid;
	__u16 sm_lid;
	__u8 lmc;
	__u8 sm_sl;
	__u8 state;
	__u8 physical_state;
	__u8 max_mtu;
	__u8 active_mtu;
	__u8 width;
	__u8 speed;
	__u8 subnet_timeout;
	__u8 ack_delay;
	__u16 pkey_count;
	__u16 pkeys[RHCA_MAX_PKEYS];
};

/* Its data follows at once. */
struct rhca_message {
	__u32 type;
	__u32 qpn;
	__u32 srqn; /* 0 for none */
	__u32 tag; /* of a receive on an SRQ, and of its completion */
	__u32 data_size;
	union {
		struct rhca_create create;
		struct rhca_modify modify;
		struct rhca_group group;
		struct rhca_send send;
		__u32 receive_room;
		struct rhca_reply reply;
		struct rhca_completion completion;
		__u32 event;
	};
};

#endif
