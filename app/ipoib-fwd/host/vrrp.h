/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_VRRP_H
#define FWD_HOST_VRRP_H

/*
 * Learns from the adverts that pass the twins whether the kernel's VRRP daemon still stands behind
 * its addresses. One that is killed or stopped leaves them on the twin. Any thread may call these.
 * Interfaces go by their index in the plan, and times are in milliseconds.
 */

#include "tables/plan.h"

struct vrrp_watch;

/* NULL if memory is short. free() ends it. */
struct vrrp_watch *vrrp_watch_create(void);

/* Takes any packet. Returns whether it ends the abandonment of an address. */
bool vrrp_note_packet(struct vrrp_watch *watch, unsigned int iface, const uint8_t *packet,
		      size_t length, bool from_kernel, uint64_t now);

/* Whether the kernel's adverts for an address have ceased, while another router's go on. */
bool vrrp_is_abandoned(struct vrrp_watch *watch, const struct neighbor_key *own, uint64_t now);

/* Whether a daemon has sent adverts on a twin, or has listened for them, at any time. */
bool vrrp_runs_here(struct vrrp_watch *watch, unsigned int iface, uint32_t ifindex);

/* For an index that has lost its twin. */
void vrrp_forget(struct vrrp_watch *watch, unsigned int iface);

#endif /* FWD_HOST_VRRP_H */
