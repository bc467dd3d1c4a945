/* SPDX-License-Identifier: BSD-3-Clause */
/* The names of everything that softib counts. doc/softib.md explains each. */
#ifndef SOFTIB_COUNTERS_H
#define SOFTIB_COUNTERS_H

#define DROP_REASONS(X)                                    \
	X(DROP_PORT_INACTIVE, "port_inactive")             \
	X(DROP_LINK_DOWN, "link_down")                     \
	X(DROP_WRONG_LID, "wrong_lid")                     \
	X(DROP_WRONG_GID, "wrong_gid")                     \
	X(DROP_WRONG_PKEY, "wrong_pkey")                   \
	X(DROP_WRONG_QKEY, "wrong_qkey")                   \
	X(DROP_WRONG_TRANSPORT, "wrong_transport")         \
	X(DROP_WRONG_PEER, "wrong_peer")                   \
	X(DROP_DUPLICATE, "duplicate")                     \
	X(DROP_OUT_OF_SEQUENCE, "out_of_sequence")         \
	X(DROP_INVALID_REQUEST, "invalid_request")         \
	X(DROP_MTU_EXCEEDED, "mtu_exceeded")               \
	X(DROP_NO_MEMBERS, "no_members")                   \
	X(DROP_NOT_ATTACHED, "not_attached")               \
	X(DROP_NO_SUCH_QP, "no_such_qp")                   \
	X(DROP_QP_NOT_READY, "qp_not_ready")               \
	X(DROP_RECEIVE_QUEUE_EMPTY, "receive_queue_empty") \
	X(DROP_RECEIVE_TOO_LONG, "receive_too_long")       \
	X(DROP_RECEIVER_STALLED, "receiver_stalled")       \
	X(DROP_RECEIVER_GONE, "receiver_gone")             \
	X(DROP_INJECTED_ERROR, "injected_error")           \
	X(DROP_MALFORMED, "malformed")                     \
	X(DROP_MAD_NO_AGENT, "mad_no_agent")               \
	X(DROP_MAD_UNEXPECTED, "mad_unexpected")           \
	X(DROP_MAD_LOST, "mad_lost")                       \
	X(DROP_MAD_QUEUE_FULL, "mad_queue_full")           \
	X(DROP_EVENT_QUEUE_FULL, "event_queue_full")       \
	X(DROP_CAPTURE_FAILED, "capture_failed")           \
	X(DROP_NO_MEMORY, "no_memory")

#define STRICTNESS_RULES(X)                            \
	X(RULE_KEY_UNKNOWN, "key_unknown")             \
	X(RULE_KEY_DOMAIN, "key_domain")               \
	X(RULE_KEY_BOUNDS, "key_bounds")               \
	X(RULE_KEY_ACCESS, "key_access")               \
	X(RULE_WQE_COUNTER, "wqe_counter")             \
	X(RULE_WQE_QPN, "wqe_qpn")                     \
	X(RULE_WQE_OPCODE, "wqe_opcode")               \
	X(RULE_WQE_SIZE, "wqe_size")                   \
	X(RULE_WQE_RESERVED, "wqe_reserved")           \
	X(RULE_WQE_ADDRESS, "wqe_address")             \
	X(RULE_WQE_GRH, "wqe_grh")                     \
	X(RULE_WQE_MULTICAST, "wqe_multicast")         \
	X(RULE_WQE_EMPTY_SEGMENT, "wqe_empty_segment") \
	X(RULE_WQE_MTU, "wqe_mtu")                     \
	X(RULE_WQE_OVERWRITTEN, "wqe_overwritten")     \
	X(RULE_SEND_OVERRUN, "send_overrun")           \
	X(RULE_RECEIVE_OVERRUN, "receive_overrun")     \
	X(RULE_SRQ_LINK, "srq_link")                   \
	X(RULE_CQ_OVERRUN, "cq_overrun")               \
	X(RULE_CQ_CONSUMER, "cq_consumer")             \
	X(RULE_DOORBELL_MISSING, "doorbell_missing")   \
	X(RULE_DOORBELL_EARLY, "doorbell_early")       \
	X(RULE_DOORBELL_MISMATCH, "doorbell_mismatch") \
	X(RULE_QP_STATE, "qp_state")                   \
	X(RULE_LEAK, "leak")

/* The calls that "softib fault NODE setup" can fail. */
#define SETUP_CALLS(X)                          \
	X(NOT_SETUP, "")                        \
	X(SETUP_OPEN, "open")                   \
	X(SETUP_CONTEXT, "get_context")         \
	X(SETUP_EVENTS, "alloc_async_events")   \
	X(SETUP_UAR, "alloc_uar")               \
	X(SETUP_MMAP, "mmap")                   \
	X(SETUP_PD, "alloc_pd")                 \
	X(SETUP_MR, "reg_mr")                   \
	X(SETUP_CHANNEL, "create_comp_channel") \
	X(SETUP_CQ, "create_cq")                \
	X(SETUP_SRQ, "create_srq")              \
	X(SETUP_QP, "create_qp")                \
	X(SETUP_MODIFY, "modify_qp")            \
	X(SETUP_AH, "create_ah")                \
	X(SETUP_ATTACH, "attach_mcast")         \
	X(SETUP_UMAD_OPEN, "umad_open")         \
	X(SETUP_UMAD_REGISTER, "umad_register")

#define QUERIES_TO_SA(X)        \
	X(QUERY_PATH, "path")   \
	X(QUERY_JOIN, "join")   \
	X(QUERY_LEAVE, "leave") \
	X(QUERY_GROUP, "group") \
	X(QUERY_OTHER, "other")

#define AS_ENUMERATOR(enumerator, name) enumerator,
#define AS_NAME(enumerator, name) name,

enum drop {
	NOT_DROPPED = -1,
	DROP_REASONS(AS_ENUMERATOR) DROP_COUNT
};

enum rule {
	STRICTNESS_RULES(AS_ENUMERATOR) RULE_COUNT
};

enum setup_call {
	SETUP_CALLS(AS_ENUMERATOR)
};

enum sa_query {
	QUERIES_TO_SA(AS_ENUMERATOR) QUERY_COUNT
};

enum traffic {
	TX_PACKETS,
	TX_BYTES,
	RX_PACKETS,
	RX_BYTES,
	TRAFFIC_COUNT
};

/* Work requests that have succeeded, whether or not they asked for a completion. */
enum messages {
	MESSAGES_SENT,
	MESSAGES_RECEIVED,
	MESSAGES_COUNT
};

#endif
