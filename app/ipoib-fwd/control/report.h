/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_REPORT_H
#define FWD_CONTROL_REPORT_H

/* A reply in JSON, and the gateway's state as its rows. These never hold up an lcore. */

#include <jansson.h>

#include "gateway.h"

/* Rows are written one by one, because a tree of them all would be ten times the text's size. */
struct report {
	const char *name; /* NULL if there is nothing to say, or nothing more */
	FILE *out;
	char *text;
	size_t size;
	size_t rows;
	bool failed;
	bool goes_on; /* in another part, so its list stays open */
};

void report_begin(struct report *report, const char *name);

/* Writes a row and frees it. NULL stands for a row that memory was too short for. */
void report_add(struct report *report, json_t *row);

/* In place of any rows. */
void report_refuse(struct report *report, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Gives the text for the caller to free, or NULL if memory was short. */
char *report_end(struct report *report, size_t *size);

/* These take over both values. They give the first, or free it and give NULL if either is NULL. */
json_t *json_with(json_t *object, const char *key, json_t *value);
json_t *json_with_item(json_t *array, json_t *item);

json_t *json_number_or_null(unsigned int number);
/* JSON cannot carry text that is not UTF-8, so such text has its high bytes replaced. */
json_t *json_any_text(const char *text);

void report_interfaces(struct gateway *gateway, struct report *report);
void report_groups(struct gateway *gateway, struct report *report);
void report_stats(struct gateway *gateway, struct report *report);

/* False while its link is up and nobody is asking for it, for want of room. */
bool report_hop_is_known(const struct gateway *gateway, const struct plan *plan,
			 const struct route_target *hop);

json_t *report_iface_row(struct gateway *gateway, const struct iface *iface);
json_t *report_neighbor_row(const struct iface *iface, const struct neighbor_info *neighbor);
/* A port's own statistics that are not zero. */
json_t *report_port_stats(struct port *port);

#endif /* FWD_CONTROL_REPORT_H */
