/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_RESOLVER_STATE_H
#define FWD_RESOLVER_STATE_H

/* What the resolver's parts share. Only its worker may call it, unless a comment says otherwise. */

#include "resolver/pace.h"
#include "resolver/queue_shares.h"
#include "resolver/resolver.h"
#include "wire/arp.h"
#include "wire/nd.h"

struct link_watch {
	uint32_t version;
	bool was_up;
	bool telling; /* its neighbours, one by one, which receive queue is theirs */
	uint32_t tell_cursor;
	uint64_t tell_due;
	uint64_t seen_at; /* by the resolver, which shows whether that has stood still */
	struct conflict_times conflict; /* for its ARP sources, and the other side's addresses */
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

/* Those whose hashes meet in a slot share its limit. */
#define BUDGET_SLOTS 4096
#define BUDGET_ORIGINS 32

enum reserve {
	RESERVE_KNOWN_HOSTS,
	RESERVE_DEAD_HOPS,
	RESERVE_QUIET_SENDERS,
	RESERVES,
};

struct iface_budget {
	struct pace broadcasts;
	struct pace reserves[RESERVES];
	/* Quiet senders' packets, by the interface where they came in. */
	struct pace origins[BUDGET_ORIGINS];
	struct pace group_reports;
	struct pace steering;
};

/* A queue pair that sends ARP or ND. */
struct claimant {
	union link_addr link; /* that it claimed last */
	struct pace claims;
};

struct budgets {
	struct iface_budget ifaces[IFACE_SLOTS];
	struct pace senders[BUDGET_SLOTS];
	struct pace lids[BUDGET_SLOTS];
	struct claimant claimants[BUDGET_SLOTS];
};

enum report_kind {
	REPORT_CONFLICT,
	REPORT_MOVE,
	REPORT_NEXT_HOP,
	REPORT_KINDS,
};

struct report_limit {
	struct pace pace;
	uint32_t left_out;
};

/* Each has its own part of a worker's ring. */
enum job_class {
	JOBS_UNRESOLVED,
	JOBS_OF_ANYBODY,
	JOBS_OF_KNOWN_HOSTS, /* so that a flood cannot make them seem dead */
	JOB_CLASSES,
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
	uint32_t hop_cursor; /* through the next hops, to enter those that the table lacks */
	uint64_t hops_due;
	uint64_t addresses_due;
	uint64_t link_tests_due;
	uint8_t nonce[NONCE_SIZE];
	struct link_watch links[IFACE_SLOTS];
	struct releases releases;
	struct budgets budgets;
	struct report_limit reports[IFACE_SLOTS][REPORT_KINDS];
	uint8_t one_link[IFACE_SLOTS][IFACE_SLOTS]; /* 0 unless the two have heard each other */
	struct queue_shares rings[][JOB_CLASSES]; /* for each worker, which writes them too */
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

/* These ask whether another host has an address. */
void arp_probe(struct resolver *resolver, struct worker_iface *out, const struct ip_addr *own);
void nd_probe_duplicate(struct resolver *resolver, struct worker_iface *out,
			const struct ip_addr *own);
/* Tells Ethernet switches to pass on solicitations for an address. */
void nd_report_group(struct resolver *resolver, struct worker_iface *out,
		     const struct ip_addr *own);

/* An ARP request that waits in the neighbour table until the host that it is for has answered. */
bool arp_is_held_request(const struct rte_mbuf *m);
/* It takes the interface on which that host was found, or NULL. */
void arp_finish_held_request(struct resolver *resolver, struct rte_mbuf *m,
			     const struct iface *far);

/* Whether a host can have this link address. */
bool hosts_is_valid_link(const struct iface *iface, const union link_addr *link);
/* Records what a host said in the message m. Gives its entry, or NULL and the reason. */
const struct neighbor_info *hosts_learn(struct resolver *resolver, const struct neighbor_key *key,
					const struct neighbor_link *link, bool is_answer,
					struct rte_mbuf *m, enum drop *fault);
/* Takes over a message for a host whose link address has been heard, or for everybody. */
void hosts_transmit(struct resolver *resolver, struct worker_iface *out, struct rte_mbuf *m,
		    uint16_t ether_type, const struct neighbor_info *host);

/* The flags for a packet whose neighbour on that interface is unresolved. */
unsigned int budget_rank_sender(struct resolver *resolver, unsigned int out,
				const struct rte_mbuf *m, const struct ip_addr *source);
bool budget_allows_broadcast(struct resolver *resolver, const struct neighbor_info *neighbor);
/* False if the sender of the message m has claimed too many link addresses of late. */
bool budget_allows_link(struct resolver *resolver, const struct neighbor_key *key,
			const union link_addr *link, struct rte_mbuf *m);

/* Tells a neighbour the link address that is meant for it, for each address that it may use. */
void steering_tell(struct resolver *resolver, const struct neighbor_info *neighbor);
/* A JOB_STRAY, and what any worker calls to make one. */
void steering_correct(struct resolver *resolver, struct worker_iface *in,
		      const struct neighbor_key *key);
void resolver_submit_stray(struct worker *worker, struct worker_iface *in,
			   const struct neighbor_key *host);

/* The interface that has an address or ARP source: this one, or one that it stands in for. */
const struct iface *proxy_find_owner(const struct plan *plan, const struct iface *iface,
				     const struct ip_addr *addr);
/* The interface on which a host would be if it were not on this one. Otherwise NULL. */
const struct iface *proxy_far_side(const struct plan *plan, const struct iface *near,
				   const struct ip_addr *host);
/* The interface on which to seek a request's target, if the gateway is to answer for it. */
const struct iface *proxy_stands_in(struct resolver *resolver, const struct iface *near,
				    const struct arp_message *request);
/* Whether the gateway itself has spoken. If on another interface, the two are on one link. */
bool proxy_is_echo(struct resolver *resolver, const struct iface *in, const struct ip_addr *addr,
		   const union link_addr *link);
bool proxy_is_one_link(const struct resolver *resolver, const struct iface *a,
		       const struct iface *b);
void proxy_forget_link(struct resolver *resolver, const struct iface *iface);
void proxy_test_links(struct resolver *resolver);

/* The claimant is NULL if it gave no link address. */
void report_conflict(struct resolver *resolver, const struct iface *iface,
		     const struct ip_addr *own, const union link_addr *claimant);
void report_move(struct resolver *resolver, const struct iface *iface, const struct ip_addr *host,
		 const union link_addr *from, const union link_addr *to);
void report_next_hop(struct resolver *resolver, const struct neighbor_info *hop);
void report_one_link(struct resolver *resolver, const struct iface *a, const struct iface *b);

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
/* Another host uses an address that the gateway answers for. NULL if it gave no link address. */
void addresses_conflict(struct resolver *resolver, const struct iface *iface,
			const struct ip_addr *own, const union link_addr *claimant);
/* Another host asks whether an address is taken. Takes -1 too. */
void addresses_probed(struct resolver *resolver, const struct iface *iface, int index);

#endif /* FWD_RESOLVER_STATE_H */
