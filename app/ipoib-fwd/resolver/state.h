/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_RESOLVER_STATE_H
#define FWD_RESOLVER_STATE_H

/* What the resolver's parts share. Only its worker may call it, unless a comment says otherwise. */

#include "resolver/resolver.h"
#include "wire/nd.h"

struct link_watch {
	uint32_t version;
	bool was_up;
	bool telling; /* its neighbours, one by one, which receive queue is theirs */
	uint32_t tell_cursor;
	uint64_t tell_due;
};

#define WAITING_RELEASES 1024

struct release {
	const struct port *port;
	uint64_t target;
	uint64_t token; /* of RCU */
};

struct releases {
	unsigned int first;
	unsigned int count;
	struct release waiting[WAITING_RELEASES];
};

#define SENDER_WATCHES 4096

/* Of the ports whose LIDs lead to one entry. */
struct sender_watch {
	union link_addr link; /* that was last claimed */
	uint64_t paid_until;
};

struct resolver {
	struct gateway *gateway;
	struct worker *worker;
	struct rte_ring *requests; /* from threads that are no workers */
	struct plan *offered;
	bool events_lost;

	struct plan *placing; /* where neighbours are put: the worker's plan, or the next */
	bool sweeping;
	uint32_t sweep_cursor;
	uint32_t hop_cursor; /* through the next hops that may have to be watched */
	uint64_t addresses_due;
	struct limiter solicit_limiter;
	uint8_t nonce[ND_NONCE_SIZE];
	struct link_watch links[IFACE_SLOTS];
	struct releases releases;
	struct sender_watch senders[SENDER_WATCHES];
};

/* These take over a message that has no link header. */
void arp_receive(struct resolver *resolver, struct worker_iface *in, struct rte_mbuf *m);
void nd_receive(struct resolver *resolver, struct worker_iface *in, struct rte_mbuf *m);

/* The host whose link address a message gives. False if it is malformed. For any worker. */
bool arp_read_sender(const struct iface *in, const struct rte_mbuf *m, struct ip_addr *sender);
bool nd_read_sender(const struct iface *in, const struct rte_mbuf *m, struct ip_addr *sender);

void arp_solicit(struct resolver *resolver, const struct neighbor_info *neighbor, bool unicast);
void nd_solicit(struct resolver *resolver, const struct neighbor_info *neighbor, bool unicast);

/* These make one neighbour or, given NULL, all hosts replace what they have cached of an address.
 */
void arp_announce(struct resolver *resolver, struct worker_iface *out, const struct ip_addr *own,
		  const struct neighbor_info *neighbor);
void nd_announce(struct resolver *resolver, struct worker_iface *out, const struct ip_addr *own,
		 const struct neighbor_info *neighbor);

/* Asks whether another host has an address. */
void nd_probe_duplicate(struct resolver *resolver, struct worker_iface *out,
			const struct ip_addr *own);
/* Tells Ethernet switches to pass on solicitations for an address. */
void nd_report_group(struct resolver *resolver, struct worker_iface *out,
		     const struct ip_addr *own);

/* An ARP request that waits in the neighbour table until the host that it is for has answered. */
bool arp_is_held_request(const struct rte_mbuf *m);
void arp_finish_held_request(struct resolver *resolver, struct rte_mbuf *m, bool found);

/* Whether a host can have this link address. */
bool hosts_is_valid_link(const struct iface *iface, const union link_addr *link);
/* False if the port that sent the message m has claimed too many link addresses of late. */
bool hosts_admit(struct resolver *resolver, const struct neighbor_key *key,
		 const union link_addr *link, struct rte_mbuf *m);
/* Records what a host said in the message m. Gives its entry, or NULL and the reason. */
const struct neighbor_info *hosts_learn(struct resolver *resolver, const struct neighbor_key *key,
					const struct neighbor_link *link, struct rte_mbuf *m,
					enum drop *fault);
/* Tells a neighbour the link address that is meant for it, for each address that it may use. */
void hosts_tell(struct resolver *resolver, const struct neighbor_info *neighbor);

/* Has a target released once no lcore can have a packet for it. */
void releases_add(struct resolver *resolver, const struct port *port, uint64_t target);
void releases_run(struct resolver *resolver);
/* Releases at once those of the ports that the next plan lacks, and that may then be closed. */
void releases_hand_over(struct resolver *resolver, const struct plan *plan);

/* Carries the addresses' states over to the next plan. */
void addresses_hand_over(struct resolver *resolver, const struct plan *former, struct plan *plan);
/* Starts over on the links that have changed. Returns whether any has. */
bool addresses_watch_links(struct resolver *resolver);
/* Tests and announces the addresses whose turn it is. */
void addresses_run(struct resolver *resolver);
/* Another host has this address, by its index. */
void addresses_conflict(struct resolver *resolver, const struct iface *iface, int index);

#endif /* FWD_RESOLVER_STATE_H */
