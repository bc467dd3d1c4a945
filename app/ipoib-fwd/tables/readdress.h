/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_READDRESS_H
#define FWD_TABLES_READDRESS_H

/*
 * An address that VRRP has moved cannot wait for the routing tables to be built afresh. Inside a
 * subnet it needs no entry in them, so a copy of the plan can have it, and share all the rest.
 */

#include "tables/plan.h"

/*
 * Gives a copy with the addresses that the mirror's twins have now. The copy owns the plan, which
 * stays valid. Gives the plan itself if nothing differs, if the difference needs new tables, or if
 * memory is short.
 */
struct plan *plan_readdress(struct plan *plan, const struct mirror *mirror);

/* Frees the copies between a plan and the one that has its tables. */
void plan_free_earlier_copies(struct plan *plan);

/* Frees all the copies, and gives the plan that has the tables. Takes NULL too. */
struct plan *plan_free_copies(struct plan *plan);

#endif /* FWD_TABLES_READDRESS_H */
