/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_LISTING_H
#define FWD_CONTROL_LISTING_H

/*
 * Long reports go out in parts, each made when the client has taken the one before. A part starts
 * after the last key of that one, so a row that exists throughout is listed once, whatever changes.
 */

#include "control/request.h"

/* A zeroed one stands before the first row. */
struct listing_place {
	unsigned int table;
	bool has_subnets; /* those of that table have been listed */
	struct ip_prefix route;
	struct neighbor_key neighbor;
};

/* Adds some rows and moves the place. Returns whether any may remain. */
typedef bool listing_part(const struct gateway *gateway, struct listing_place *place,
			  struct report *report);

listing_part report_some_neighbors;
listing_part report_some_routes;

/* Adds the first part to the report, and makes any others the request's sequel. */
void listing_start(struct request *request, struct report *report, listing_part *part);

#endif /* FWD_CONTROL_LISTING_H */
