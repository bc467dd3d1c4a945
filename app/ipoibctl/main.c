/* SPDX-License-Identifier: BSD-3-Clause */

/* ipoibctl: shows the state of a running ipoib-fwd. */

#include <errno.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client.h"
#include "log.h"
#include "views.h"

#define EXIT_USAGE 2
#define EXIT_NO_GATEWAY 3

static const char usage[] =
	"Usage: ipoibctl [--socket PATH] [--json] COMMAND\n"
	"Shows the state of a running ipoib-fwd.\n"
	"\n"
	"  interfaces     links and their addresses\n"
	"  neighbors      the ARP cache, with each host's GID or MAC\n"
	"  routes         connected and static routes\n"
	"  stats          packets, and every drop by its reason\n"
	"\n"
	"  --socket PATH  the gateway's control socket, if it was started with one\n"
	"  --json         print JSON instead of a table\n"
	"  --help         print this text\n"
	"  --version      print the version\n"
	"\n"
	"Exit status: 0 done, 1 failed, 2 wrong usage, 3 no gateway answered.\n";

static int
show(const struct view *view, json_t *reply, bool as_json)
{
	const char *error = json_string_value(json_object_get(reply, "error"));
	json_t *rows = json_object_get(reply, view->command);

	if (!json_is_array(rows)) {
		log_line("the gateway refused: %s", error != NULL ? error : "it gave no reason");
		return EXIT_FAILURE;
	}
	if (as_json) {
		json_dumpf(reply, stdout, JSON_INDENT(2));
		putchar('\n');
	} else {
		view_print(view, rows);
	}
	if (fflush(stdout) != 0 || ferror(stdout)) {
		log_line("cannot write the output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

static int
run(const char *command, const char *socket_path, bool as_json)
{
	const struct view *view = view_find(command);
	json_t *reply;
	int status;

	if (view == NULL) {
		log_line("unknown command '%s'; expected interfaces, neighbors, routes or stats",
			 command);
		return EXIT_USAGE;
	}
	reply = client_ask(socket_path, command);
	if (reply == NULL)
		return EXIT_NO_GATEWAY;
	status = show(view, reply, as_json);
	json_decref(reply);
	return status;
}

int
main(int argc, char **argv)
{
	static const struct option known[] = {
		{"socket", required_argument, NULL, 's'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'v'},
		{0},
	};
	const char *socket_path = NULL;
	bool as_json = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1) {
		switch (option) {
		case 's':
			socket_path = optarg;
			break;
		case 'j':
			as_json = true;
			break;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		case 'v':
			puts("ipoibctl " PROJECT_VERSION);
			return EXIT_SUCCESS;
		default:
			log_line("see 'ipoibctl --help'");
			return EXIT_USAGE;
		}
	}
	if (argc - optind != 1) {
		log_line("expected one command; see 'ipoibctl --help'");
		return EXIT_USAGE;
	}
	return run(argv[optind], socket_path, as_json);
}
