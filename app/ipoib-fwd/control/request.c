/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/request.h"

#include <stdlib.h>

#include "control/report.h"

static const struct command {
	const char *name;
	void (*report)(const struct gateway *gateway, struct report *report);
} commands[] = {
	{"interfaces", report_interfaces},
	{"neighbors", report_neighbors},
	{"routes", report_routes},
	{"stats", report_stats},
};

/* Gives the command, or NULL and the reason. */
static const struct command *
parse(const char *text, size_t size, const char **fault)
{
	const struct command *command = NULL;
	const char *name;
	json_t *request;

	if (size >= REQUEST_MAX_SIZE) {
		*fault = "expected a request of less than " RTE_STR(REQUEST_MAX_SIZE) " bytes";
		return NULL;
	}
	request = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
	if (request == NULL || json_unpack(request, "{s:s!}", "command", &name) < 0) {
		*fault = "expected one line of the form {\"command\": \"NAME\"}";
	} else {
		*fault = "unknown command; expected interfaces, neighbors, routes or stats";
		for (unsigned int i = 0; i < RTE_DIM(commands); i++) {
			if (strcmp(commands[i].name, name) == 0)
				command = &commands[i];
		}
	}
	json_decref(request);
	return command;
}

char *
request_answer(const struct gateway *gateway, const char *request, size_t size, size_t *reply_size)
{
	const char *fault = NULL;
	const struct command *command = parse(request, size, &fault);
	char *reply = NULL;
	struct report report = {.out = open_memstream(&reply, reply_size)};

	if (report.out == NULL)
		return NULL;
	if (command == NULL) {
		report_add(&report, json_pack("{s:s}", "error", fault));
	} else {
		fprintf(report.out, "{\"%s\":[", command->name);
		command->report(gateway, &report);
		fputs("]}", report.out);
	}
	fputc('\n', report.out);
	report.failed |= ferror(report.out) != 0;
	if (fclose(report.out) != 0 || report.failed) {
		free(reply);
		return NULL;
	}
	return reply;
}
