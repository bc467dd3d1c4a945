/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/request.h"

#include <stdlib.h>

#include "control/control.h"
#include "control/listing.h"

/* With its newline. */
#define REQUEST_MAX_SIZE 1024

static const struct command {
	const char *name;
	void (*report)(struct gateway *gateway, struct report *report);
	listing_part *list;
	void (*act)(struct request *request, struct report *report);
} commands[] = {
	{"interfaces", .report = report_interfaces}, {"neighbors", .list = report_some_neighbors},
	{"routes", .list = report_some_routes},	     {"groups", .report = report_groups},
	{"stats", .report = report_stats},	     {"host", .act = command_host},
	{"resolve", .act = command_resolve},	     {"mode", .act = command_mode},
	{"reload", .act = command_reload},	     {"capture", .act = command_capture},
};

const struct iface *
request_iface(const struct request *request, struct report *report)
{
	const char *name = request->interface != NULL ? request->interface : "";
	const struct iface *iface = plan_find_iface(gateway_plan(request->control->gateway), name);

	if (iface == NULL)
		report_refuse(report,
			      "there is no interface '%.80s'; 'ipoibctl interfaces' lists them",
			      name);
	else if (iface->port == NULL)
		report_refuse(report, "the device of interface %s is closed; the log says why",
			      name);
	return iface != NULL && iface->port != NULL ? iface : NULL;
}

static const void *
poll_pending(struct sequel *sequel, size_t *size)
{
	struct pending_row *pending = container_of(sequel, struct pending_row, sequel);
	json_t *row = pending->text == NULL ? pending->poll(pending) : NULL;
	struct report report;

	*size = 0;
	if (row == NULL)
		return pending->text == NULL ? "" : NULL;
	report_begin(&report, pending->name);
	report_add(&report, row);
	pending->text = report_end(&report, size);
	return pending->text;
}

static void
free_pending(struct sequel *sequel)
{
	struct pending_row *pending = container_of(sequel, struct pending_row, sequel);

	free(pending->text);
	free(pending);
}

void
request_answer_later(struct request *request, struct report *report, struct pending_row *pending,
		     json_t *(*poll)(struct pending_row *))
{
	*pending = (struct pending_row){{poll_pending, free_pending}, poll, report->name, NULL};
	request->sequel = &pending->sequel;
	report->name = NULL;
}

static void
run(struct request *request, const char *name, struct report *report)
{
	for (const struct command *command = commands; command < commands + RTE_DIM(commands);
	     command++) {
		if (strcmp(command->name, name) != 0)
			continue;
		report->name = command->name;
		if (command->report != NULL)
			command->report(request->control->gateway, report);
		else if (command->list != NULL)
			listing_start(request, report, command->list);
		else
			command->act(request, report);
		return;
	}
	report_refuse(report, "unknown command; expected interfaces, neighbors, routes, groups, "
			      "stats, host, resolve, mode, reload or capture");
}

static struct reply
answer(struct control *control, const char *text, size_t size)
{
	json_t *parsed = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
	struct request request = {.control = control};
	struct reply reply = {0};
	struct report report;
	const char *name;

	report_begin(&report, NULL);
	if (size >= REQUEST_MAX_SIZE)
		report_refuse(&report, "expected a request of less than %d bytes",
			      REQUEST_MAX_SIZE);
	else if (parsed == NULL || json_unpack(parsed, "{s:s, s?s, s?s, s?s!}", "command", &name,
					       "interface", &request.interface, "address",
					       &request.address, "mode", &request.mode) < 0)
		report_refuse(&report, "expected one line of the form {\"command\": \"NAME\"}");
	else
		run(&request, name, &report);
	json_decref(parsed);
	reply.text = report_end(&report, &reply.size);
	reply.sequel = request.sequel;
	return reply;
}

const struct protocol request_protocol = {"\n", REQUEST_MAX_SIZE, answer};
