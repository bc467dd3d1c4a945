/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_REQUEST_H
#define FWD_CONTROL_REQUEST_H

/*
 * The control protocol. A request is {"command": NAME}, with the command's arguments as further
 * keys. The reply is {NAME: [ROW, ...]} or {"error": TEXT}, on one line.
 */

#include "control/report.h"
#include "control/server.h"

extern const struct protocol request_protocol;

/* A request's arguments, each of which may be NULL. */
struct request {
	struct control *control;
	const char *interface;
	const char *address;
	const char *mode;
	struct sequel *sequel; /* set by a command whose reply goes on */
};

/* Each adds rows to the report, or makes it a refusal. */
void command_host(struct request *request, struct report *report);
void command_mode(struct request *request, struct report *report);
void command_reload(struct request *request, struct report *report);
/* Its line is followed by a pcap stream. */
void command_capture(struct request *request, struct report *report);
void command_resolve(struct request *request, struct report *report);

/* A command whose one row comes later. It is the first member of what malloc() gave. */
struct pending_row {
	struct sequel sequel;
	json_t *(*poll)(struct pending_row *pending); /* gives NULL while it is too early */
	const char *name;
	char *text; /* NULL until then */
};

/* Takes it over, and leaves the report empty. */
void request_answer_later(struct request *request, struct report *report,
			  struct pending_row *pending, json_t *(*poll)(struct pending_row *));

/* Makes the report a refusal if it gives NULL. */
const struct iface *request_iface(const struct request *request, struct report *report);

#endif /* FWD_CONTROL_REQUEST_H */
