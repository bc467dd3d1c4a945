/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef RTE_PMD_IPOIB_H
#define RTE_PMD_IPOIB_H

/**
 * @file
 * The net_ipoib driver's own API: link addresses, peers, groups, the mode, events, and the mbuf
 * metadata of native framing.
 *
 * A call that takes a port returns -ENODEV if there is no such port, and -ENOTSUP if another
 * driver owns it. Calls marked "lcore-safe" take no lock and never wait for the driver's control
 * thread, so polling lcores may use them, several at once. No call may overlap with closing the
 * port.
 */

#include <stddef.h>
#include <stdint.h>

#include <rte_byteorder.h>
#include <rte_ether.h>
#include <rte_mbuf.h>
#include <rte_mbuf_dyn.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Room for a link address as text, with its terminator. */
#define RTE_PMD_IPOIB_ADDR_FMT_SIZE 60
/** ARP's hardware type for InfiniBand. */
#define RTE_PMD_IPOIB_ARP_HRD 32

/** In a link address's flags: the interface accepts connections (RFC 4755). */
#define RTE_PMD_IPOIB_ADDR_FLAG_RC 0x80
/** The largest IP packet of connected mode. */
#define RTE_PMD_IPOIB_MAX_MTU 65520

/** A link address (RFC 4391), as it stands on the wire. QPN and GID identify an interface. */
struct rte_pmd_ipoib_addr {
	uint8_t flags; /**< see RTE_PMD_IPOIB_ADDR_FLAG_RC */
	uint8_t qpn[3];
	uint8_t gid[16];
};

/** What every packet starts with in native framing. */
struct rte_pmd_ipoib_hdr {
	rte_be16_t ether_type;
	rte_be16_t reserved; /**< zero when sent */
};

/** An ARP message for IPv4, which follows the IPoIB header. */
struct rte_pmd_ipoib_arp {
	rte_be16_t hardware;
	rte_be16_t protocol;
	uint8_t hardware_len;
	uint8_t protocol_len;
	rte_be16_t opcode;
	struct rte_pmd_ipoib_addr sender;
	rte_be32_t sender_ip;
	struct rte_pmd_ipoib_addr target;
	rte_be32_t target_ip;
} __attribute__((packed));

/** Writes an address as `ip link` prints it: 20 hexadecimal bytes with colons between. */
void rte_pmd_ipoib_addr_format(char text[RTE_PMD_IPOIB_ADDR_FMT_SIZE],
			       const struct rte_pmd_ipoib_addr *addr);

/** Reads an address in that form. @return 0 or -EINVAL. */
int rte_pmd_ipoib_addr_parse(const char *text, struct rte_pmd_ipoib_addr *addr);

static inline uint32_t
rte_pmd_ipoib_qpn(const uint8_t qpn[3])
{
	return (uint32_t)qpn[0] << 16 | (uint32_t)qpn[1] << 8 | qpn[2];
}

/** Whether the link is up, or else the first thing that it lacks. */
enum rte_pmd_ipoib_link_state {
	RTE_PMD_IPOIB_LINK_UP,
	RTE_PMD_IPOIB_LINK_STOPPED,
	RTE_PMD_IPOIB_LINK_PORT_DOWN, /**< no physical link */
	RTE_PMD_IPOIB_LINK_NO_SM, /**< no subnet manager has activated the port */
	RTE_PMD_IPOIB_LINK_NO_GUID,
	RTE_PMD_IPOIB_LINK_NO_PKEY,
	RTE_PMD_IPOIB_LINK_JOINING, /**< the broadcast group's join is not answered yet */
	RTE_PMD_IPOIB_LINK_NO_GROUP, /**< that join was refused */
	RTE_PMD_IPOIB_LINK_DEVICE_ERROR,
	RTE_PMD_IPOIB_LINK_EXTENDED_LID, /**< an Omni-Path LID of more than 16 bits */
};

/** A few words for a link state, such as "no subnet manager". */
const char *rte_pmd_ipoib_link_state_name(enum rte_pmd_ipoib_link_state state);

enum rte_pmd_ipoib_mode {
	RTE_PMD_IPOIB_MODE_DATAGRAM,
	RTE_PMD_IPOIB_MODE_CONNECTED,
};

struct rte_pmd_ipoib_info {
	/** The first receive queue's. It may change while the link is down, and with the mode. */
	struct rte_pmd_ipoib_addr addr;
	struct rte_pmd_ipoib_addr broadcast;
	enum rte_pmd_ipoib_link_state link_state;
	uint32_t qkey;
	uint16_t pkey; /**< with bit 15 clear for a limited member */
	uint16_t lid;
	uint16_t mtu; /**< the broadcast group's, in IP bytes; 0 until the link has been up */
	uint8_t ib_port;
	char ibdev[64];
	uint8_t mode; /**< enum rte_pmd_ipoib_mode */
	/** The largest IP packet that the port accepts on a connection; 0 if it accepts none. */
	uint16_t connected_mtu;
	uint8_t reserved[30];
};

/** Describes a port. Lcore-safe. */
int rte_pmd_ipoib_info_get(uint16_t port_id, struct rte_pmd_ipoib_info *info);

/**
 * Whether the subnet administrator answers. Without it known peers stay reachable, and new ones do
 * not resolve. A started port notices its silence within 8 s, and raises RTE_PMD_IPOIB_EVENT_PORT
 * at each change. Lcore-safe.
 *
 * @return 1, or 0 if it is silent or the physical port is not active.
 */
int rte_pmd_ipoib_sa_answers(uint16_t port_id);

/** Room for the text of rte_pmd_ipoib_devargs_check(). */
#define RTE_PMD_IPOIB_DEVARGS_TEXT_SIZE 512

/**
 * Reads devargs (what follows "net_ipoib0,") as probing would. It needs neither EAL nor an adapter.
 *
 * @return 0 with a text that is the same for all spellings of the same settings, for comparing and
 * not for probing; or -EINVAL with a sentence that names the mistake.
 */
int rte_pmd_ipoib_devargs_check(const char *devargs, char text[RTE_PMD_IPOIB_DEVARGS_TEXT_SIZE]);

/**
 * The link address to tell one peer, in ARP or ND that goes to it alone. It names the receive queue
 * that this peer's packets will arrive on, and so spreads peers over the queues. Lcore-safe.
 *
 * Linux takes the sender's address from any broadcast ARP request that it overhears, and so moves
 * to that queue. Ask from a spare IP address, or tell such a host its own link address again.
 */
int rte_pmd_ipoib_addr_for_peer(uint16_t port_id, const struct rte_pmd_ipoib_addr *peer,
				struct rte_pmd_ipoib_addr *addr);

/**
 * Switches the mode, at any time and without loss. The flags of the link address change. In native
 * framing the application tells its peers; in Ethernet framing the driver does. Peers that have not
 * heard yet are still served.
 *
 * Connected mode receives packets up to the MTU that the application has configured, as chains if
 * need be. Without one, the MTU is 65520 with RTE_ETH_RX_OFFLOAD_SCATTER, and else one mbuf's room.
 *
 * @return 0, -EBUSY if the adapter's CM class is taken, -ENOTSUP if the adapter has no shared
 * receive queues, or -ENOMEM. The mode is then unchanged.
 */
int rte_pmd_ipoib_mode_set(uint16_t port_id, enum rte_pmd_ipoib_mode mode);

/** The cause and the cure for a failure of rte_pmd_ipoib_mode_set(), in a sentence or two. */
const char *rte_pmd_ipoib_mode_strerror(int error);

/**
 * Names a destination of one port. A handle is never given out twice, so packets sent to a
 * released one are counted and dropped. Handles outlive stopping the port. In Ethernet framing
 * they are the driver's own, and opening, releasing and refreshing one return -ENOTSUP.
 */
typedef uint64_t rte_pmd_ipoib_peer_t;

#define RTE_PMD_IPOIB_PEER_NONE ((rte_pmd_ipoib_peer_t)0)
/** The broadcast group. Always valid, and never released. */
#define RTE_PMD_IPOIB_PEER_BROADCAST ((rte_pmd_ipoib_peer_t)1)

/**
 * Makes a handle for an interface's address or a group's. It can be used at once: the driver holds
 * packets while it asks for the path, or joins the group for sending. Each call makes another
 * handle; they share paths. Lcore-safe.
 *
 * @return 0, -EINVAL if nothing on this link can have that address, or -ENOSPC past the limit on
 * handles.
 */
int rte_pmd_ipoib_peer_open(uint16_t port_id, const struct rte_pmd_ipoib_addr *addr,
			    rte_pmd_ipoib_peer_t *peer);

/**
 * Releases a handle. Packets that the port has accepted for it are still sent. Lcore-safe.
 *
 * @return 0, or -ENOENT if the handle is not open.
 */
int rte_pmd_ipoib_peer_release(uint16_t port_id, rte_pmd_ipoib_peer_t peer);

/**
 * Asks for a peer's path again, for instance when its ARP came from an unexpected LID. The known
 * path stays in use meanwhile. Lcore-safe.
 *
 * @return 0, or -ENOENT if the handle is not open.
 */
int rte_pmd_ipoib_peer_refresh(uint16_t port_id, rte_pmd_ipoib_peer_t peer);

/**
 * Opens the connection that a transmit queue would use for a peer, as a packet would. It does
 * nothing unless the peer is ready and a connection is expected. An event tells the outcome.
 * Lcore-safe.
 *
 * @return 0, -ENOENT if the handle is not open, or -EINVAL if there is no such queue.
 */
int rte_pmd_ipoib_peer_connect(uint16_t port_id, rte_pmd_ipoib_peer_t peer, uint16_t queue_id);

enum rte_pmd_ipoib_peer_state {
	RTE_PMD_IPOIB_PEER_RESOLVING, /**< no path yet; packets are held */
	RTE_PMD_IPOIB_PEER_READY,
	RTE_PMD_IPOIB_PEER_UNREACHABLE, /**< no path or no group; a later packet asks again */
};

enum rte_pmd_ipoib_transport {
	RTE_PMD_IPOIB_TRANSPORT_UD,
	RTE_PMD_IPOIB_TRANSPORT_RC, /**< a connection to the peer is up */
};

struct rte_pmd_ipoib_peer_info {
	struct rte_pmd_ipoib_addr addr;
	enum rte_pmd_ipoib_peer_state state;
	uint16_t lid; /**< this and the following are 0 unless the peer is ready */
	/**
	 * In IP bytes. Where a connection is expected, this is what the peer announced last, or
	 * else RTE_PMD_IPOIB_MAX_MTU: packets that need the connection are held until it is up.
	 */
	uint16_t mtu;
	uint8_t sl;
	uint8_t transport; /**< enum rte_pmd_ipoib_transport */
	uint8_t reserved[18];
};

/** Describes a peer. Lcore-safe. @return 0, or -ENOENT if the handle is not open. */
int rte_pmd_ipoib_peer_info_get(uint16_t port_id, rte_pmd_ipoib_peer_t peer,
				struct rte_pmd_ipoib_peer_info *info);

enum rte_pmd_ipoib_membership {
	RTE_PMD_IPOIB_MEMBER_UNKNOWN, /**< no fresh answer, or the SA knows no path to the peer */
	RTE_PMD_IPOIB_MEMBER_LIMITED,
	RTE_PMD_IPOIB_MEMBER_FULL,
};

/**
 * Whether a peer's port is a full member of the port's partition. The first call has the SA asked.
 * "Full" becomes "unknown" at an event from the subnet manager, and after 10 s unless there was a
 * call in the last 5 s. If there was, it stands while the SA is asked again, or is silent.
 * "Limited" stands until a new answer, which a call asks for after an event or 10 to 80 s.
 * Lcore-safe, and cheap enough for each packet.
 *
 * @return an enum rte_pmd_ipoib_membership, -ENOENT if the handle is not open, or -EINVAL for a
 * group's.
 */
int rte_pmd_ipoib_peer_membership(uint16_t port_id, rte_pmd_ipoib_peer_t peer);

/**
 * Ethernet framing: the handle that a MAC stands for, to describe it or to match events with. It is
 * good until the driver forgets that host. Lcore-safe.
 *
 * @return 0, -ENOENT if frames to that MAC go nowhere, or -ENOTSUP in native framing.
 */
int rte_pmd_ipoib_peer_of_mac(uint16_t port_id, const struct rte_ether_addr *mac,
			      rte_pmd_ipoib_peer_t *peer);

enum rte_pmd_ipoib_event {
	/**
	 * The port's link state, address, mode or an MTU has changed, or whether the SA answers.
	 * The peer is "none".
	 */
	RTE_PMD_IPOIB_EVENT_PORT,
	/** A peer's state, MTU, transport or membership has changed. */
	RTE_PMD_IPOIB_EVENT_PEER,
};

/**
 * Runs on EAL's interrupt thread, like ethdev's callbacks. Changes that follow each other closely
 * make one call, so read the present values. Ignore kinds of event that you do not know.
 */
typedef void (*rte_pmd_ipoib_event_fn)(uint16_t port_id, enum rte_pmd_ipoib_event event,
				       rte_pmd_ipoib_peer_t peer, void *context);

/**
 * Sets the port's one callback or, with NULL, removes it. The former one is not running when this
 * returns, unless it is the caller.
 */
int rte_pmd_ipoib_event_callback_set(uint16_t port_id, rte_pmd_ipoib_event_fn callback,
				     void *context);

/** The address of an IP multicast group on a port's link. @return 0, or -EINVAL for unicast. */
int rte_pmd_ipoib_group_of_ipv4(const struct rte_pmd_ipoib_info *info, rte_be32_t group,
				struct rte_pmd_ipoib_addr *addr);
int rte_pmd_ipoib_group_of_ipv6(const struct rte_pmd_ipoib_info *info, const uint8_t group[16],
				struct rte_pmd_ipoib_addr *addr);

/**
 * Has the port receive a group's packets, in either framing. The driver joins in the background,
 * creates the group if need be, and joins again whenever the link comes up. Joins are not counted:
 * one leave undoes them all.
 *
 * @return 0, -EINVAL unless it is an IP group of this link other than the broadcast group, or
 * -ENOSPC past the limit on groups.
 */
int rte_pmd_ipoib_group_join(uint16_t port_id, const struct rte_pmd_ipoib_addr *group);

/**
 * Undoes a join. The port goes on receiving the group if it has another reason to. The SA
 * is told unless the kernel or another port has joined the group too.
 *
 * @return 0, or -EINVAL as for joining.
 */
int rte_pmd_ipoib_group_leave(uint16_t port_id, const struct rte_pmd_ipoib_addr *group);

/** @return 1 if the port receives the group now, for whatever reason; 0 if not; or -EINVAL. */
int rte_pmd_ipoib_group_is_joined(uint16_t port_id, const struct rte_pmd_ipoib_addr *group);

struct rte_pmd_ipoib_group_info {
	struct rte_pmd_ipoib_addr addr;
	enum rte_pmd_ipoib_peer_state state; /**< "ready" once the SA has granted the join */
	uint16_t mlid; /**< 0 unless it is ready */
	uint8_t listening; /**< 0 if the port only sends to it */
	uint8_t reserved[13];
};

/**
 * Lists the groups that the port listens or sends to, the broadcast group first.
 *
 * @return how many there are, which may be more than `room`.
 */
int rte_pmd_ipoib_groups_get(uint16_t port_id, struct rte_pmd_ipoib_group_info *groups,
			     unsigned int room);

/** The length of a link address option in IPv6 neighbour discovery. */
#define RTE_PMD_IPOIB_ND_OPTION_LEN 24

/** Where in that option the address stands. Answer a host in the form that it uses. */
enum rte_pmd_ipoib_nd_form {
	RTE_PMD_IPOIB_ND_STANDARD, /**< at byte 4, as RFC 4391 and Linux have it */
	RTE_PMD_IPOIB_ND_FREEBSD, /**< at byte 2 */
};

/** Reads an option that a port has received, in either form. @return 0 or -EINVAL. */
int rte_pmd_ipoib_nd_option_read(const struct rte_pmd_ipoib_info *info,
				 const uint8_t option[RTE_PMD_IPOIB_ND_OPTION_LEN],
				 struct rte_pmd_ipoib_addr *addr, enum rte_pmd_ipoib_nd_form *form);

/** Writes an option. Its type is 1 for the source's address, and 2 for the target's. */
void rte_pmd_ipoib_nd_option_write(uint8_t option[RTE_PMD_IPOIB_ND_OPTION_LEN], uint8_t type,
				   const struct rte_pmd_ipoib_addr *addr,
				   enum rte_pmd_ipoib_nd_form form);

/**
 * The port and queue pair that a packet came from. Hosts may send on a queue pair other than the
 * one in their link address, so only ARP tells where they want their packets.
 */
struct rte_pmd_ipoib_sender {
	uint16_t reserved;
	rte_be16_t lid;
	uint8_t reserved2;
	uint8_t qpn[3];
};

/** Where native framing keeps its metadata. It is the same for all ports of a process. */
struct rte_pmd_ipoib_mbuf_layout {
	int peer_offset; /**< see rte_pmd_ipoib_mbuf_peer() */
	int sender_offset; /**< see rte_pmd_ipoib_mbuf_sender() */
	uint64_t rx_multicast; /**< in ol_flags: sent to a group, the broadcast group included */
	uint64_t rx_broadcast; /**< in ol_flags: sent to the broadcast group */
};

/** Registers the dynamic fields and flags if need be. @return 0, or -ENOENT if mbufs are full. */
int rte_pmd_ipoib_mbuf_layout_get(struct rte_pmd_ipoib_mbuf_layout *layout);

/** The destination, which the application sets in each packet that it transmits. */
static inline rte_pmd_ipoib_peer_t *
rte_pmd_ipoib_mbuf_peer(struct rte_mbuf *m, const struct rte_pmd_ipoib_mbuf_layout *layout)
{
	return RTE_MBUF_DYNFIELD(m, layout->peer_offset, rte_pmd_ipoib_peer_t *);
}

/** The sender, which the driver sets in each packet that it receives. */
static inline struct rte_pmd_ipoib_sender *
rte_pmd_ipoib_mbuf_sender(struct rte_mbuf *m, const struct rte_pmd_ipoib_mbuf_layout *layout)
{
	return RTE_MBUF_DYNFIELD(m, layout->sender_offset, struct rte_pmd_ipoib_sender *);
}

#ifdef __cplusplus
}
#endif

#endif /* RTE_PMD_IPOIB_H */
