/* SPDX-License-Identifier: BSD-3-Clause */
/* One request of the softib command, as the fabric carries it out. */
#ifndef SOFTIB_ORDER_H
#define SOFTIB_ORDER_H

#include "control.h"

#define MAX_WORDS 5

struct order {
	struct fabric *fabric;
	const char *words[MAX_WORDS]; /* missing ones are empty */
	struct message *request;
	const struct node *node; /* that the second word names, if it must */
	struct hca *hca;
};

PRINTF_LIKE(1, 2) json_t *refusal(const char *format, ...);

/* plugs.c: cables and adapters */
json_t *order_link(const struct order *order);
json_t *order_trunk(const struct order *order);
json_t *order_adapter(const struct order *order);
json_t *order_guid(const struct order *order);

/* faults.c */
json_t *order_fault(const struct order *order);
json_t *order_leave_result(const struct order *order);

#endif
