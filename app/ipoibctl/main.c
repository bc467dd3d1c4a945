/* SPDX-License-Identifier: BSD-3-Clause */

/* ipoibctl: shows and changes the state of a running ipoib-fwd. */

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "capture.h"
#include "client.h"
#include "log.h"
#include "views.h"

#define EXIT_USAGE 2
#define EXIT_NO_GATEWAY 3
#define EXIT_UNRESOLVED 4
#define MAX_ARGUMENTS 2
#define ROW_INDENT "    "

struct options {
	const char *socket_path;
	bool as_json;
	unsigned long count;
	char **arguments;
	int argument_count;
};

static const struct command {
	const char *name;
	const char *form;
	int required;
	int allowed;
	const char *keys[MAX_ARGUMENTS]; /* of the arguments that go to the gateway */
} commands[] = {
	{"interfaces", "", 0, 0, {NULL}},
	{"neighbors", "", 0, 0, {NULL}},
	{"routes", "", 0, 0, {NULL}},
	{"groups", "", 0, 0, {NULL}},
	{"stats", "", 0, 0, {NULL}},
	{"host", "", 0, 0, {NULL}},
	{"resolve", " IP [INTERFACE]", 1, 2, {"address", "interface"}},
	{"mode", " INTERFACE datagram|connected", 2, 2, {"interface", "mode"}},
	{"reload", "", 0, 0, {NULL}},
	{"capture", " INTERFACE FILE", 2, 2, {"interface"}},
};

static const char usage[] =
	"Usage: ipoibctl [--socket PATH] [--json] COMMAND\n"
	"Shows and changes the state of a running ipoib-fwd.\n"
	"\n"
	"  interfaces              links and their addresses\n"
	"  neighbors               the ARP and ND cache, with each host's GID or MAC\n"
	"  routes                  connected, static and mirrored routes\n"
	"  groups                  the multicast groups of the IPoIB interfaces\n"
	"  stats                   packets, and every drop by its reason\n"
	"  host                    the host interfaces, and what is mirrored from them\n"
	"  resolve IP [INTERFACE]  an IPoIB host's GID and path, or the step that fails\n"
	"  mode INTERFACE datagram|connected\n"
	"                          switch an IPoIB interface's mode\n"
	"  reload                  apply the config file again\n"
	"  capture INTERFACE FILE  write its packets as pcap; '-' is standard output\n"
	"\n"
	"  --socket PATH  the gateway's control socket, if it was started with one\n"
	"  --json         print JSON instead of a table\n"
	"  --count N      end a capture after N packets\n"
	"  --help         print this text\n"
	"  --version      print the version\n"
	"\n"
	"Exit status: 0 done, 1 failed, 2 wrong usage, 3 no gateway answered, 4 not resolved.\n";

static int
write_indented(const char *text, size_t size, void *context __attribute__((unused)))
{
	fwrite(text, 1, size, stdout);
	/* Jansson writes a line's end on its own, and escapes those in strings. */
	if (size == 1 && *text == '\n')
		fputs(ROW_INDENT, stdout);
	return 0;
}

static void
print_json_row(const json_t *row, bool is_first)
{
	fputs(is_first ? "\n" ROW_INDENT : ",\n" ROW_INDENT, stdout);
	json_dump_callback(row, write_indented, NULL, JSON_INDENT(2));
}

static void
warn_of_downed_interfaces(json_t *row)
{
	const json_t *reason;
	const char *name;

	json_object_foreach(json_object_get(row, "down"), name, reason)
		log_line("the reload took interface %s down: %s; the gateway's log has the cure",
			 name, json_string_value(reason));
}

static int
show(const struct command *command, struct answer *answer, bool as_json)
{
	const struct view *view = view_find(command->name);
	bool unresolved = false;
	struct table table;
	json_t *row;

	table_begin(&table, view->headings);
	if (as_json)
		printf("{\n  \"%s\": [", command->name);
	while (!ferror(stdout) && (row = client_next_row(answer)) != NULL) {
		const char *reason = json_string_value(json_object_get(row, "reason"));

		unresolved = reason != NULL;
		if (as_json)
			print_json_row(row, answer->rows == 1);
		else if (unresolved)
			log_line("%s: %s", json_string_value(json_object_get(row, "address")),
				 reason);
		else
			view->add_row(&table, row);
		warn_of_downed_interfaces(row);
		json_decref(row);
	}
	if (as_json && answer->is_whole)
		puts(answer->rows > 0 ? "\n  ]\n}" : "]\n}");
	if (!as_json && !unresolved && answer->is_whole)
		table_print(&table);
	table_free(&table);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		log_line("cannot write the output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	if (!answer->is_whole)
		return EXIT_NO_GATEWAY;
	return unresolved ? EXIT_UNRESOLVED : EXIT_SUCCESS;
}

static int
capture(struct answer *answer, const char *path, unsigned long count)
{
	json_t *row;
	FILE *out;
	int ret;

	while ((row = client_next_row(answer)) != NULL)
		json_decref(row);
	if (!answer->is_whole)
		return EXIT_NO_GATEWAY;
	out = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
	if (out == NULL) {
		log_line("cannot write %s: %s", path, strerror(errno));
		return EXIT_FAILURE;
	}
	ret = capture_copy(fileno(answer->in), out, count);
	return fclose(out) == 0 && ret == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* NULL if an argument is not UTF-8. */
static json_t *
build_request(const struct command *command, const struct options *options)
{
	json_t *request = json_pack("{s:s}", "command", command->name);

	for (int i = 0;
	     i < options->argument_count && i < MAX_ARGUMENTS && command->keys[i] != NULL; i++) {
		if (json_object_set_new(request, command->keys[i],
					json_string(options->arguments[i])) < 0) {
			json_decref(request);
			return NULL;
		}
	}
	return request;
}

/* Takes over the connection and the request. */
static int
converse(int fd, const struct command *command, json_t *request, const struct options *options)
{
	const bool is_capture = strcmp(command->name, "capture") == 0;
	int status = EXIT_FAILURE;
	struct answer answer;

	if (client_ask(&answer, fd, request, is_capture) < 0)
		status = EXIT_NO_GATEWAY;
	else if (answer.error != NULL)
		log_line("%s", json_string_value(answer.error));
	else if (is_capture)
		status = capture(&answer, options->arguments[1], options->count);
	else
		status = show(command, &answer, options->as_json);
	client_close(&answer);
	return status;
}

static int
run(const struct command *command, const struct options *options)
{
	json_t *request = NULL;
	int fd;

	if (options->argument_count >= command->required &&
	    options->argument_count <= command->allowed)
		request = build_request(command, options);
	if (request == NULL) {
		log_line("expected 'ipoibctl %s%s'; see 'ipoibctl --help'", command->name,
			 command->form);
		return EXIT_USAGE;
	}
	fd = client_connect(options->socket_path);
	if (fd < 0) {
		json_decref(request);
		return EXIT_NO_GATEWAY;
	}
	return converse(fd, command, request, options);
}

static unsigned long
parse_count(const char *text)
{
	char *end;
	long count = strtol(text, &end, 10);

	if (count > 0 && *end == '\0')
		return count;
	log_line("--count: expected a whole number from 1, found '%s'", text);
	exit(EXIT_USAGE);
}

static struct options
parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{"socket", required_argument, NULL, 's'}, {"json", no_argument, NULL, 'j'},
		{"count", required_argument, NULL, 'c'},  {"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'v'},	  {0},
	};
	struct options options = {0};
	int option;

	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1) {
		switch (option) {
		case 's':
			options.socket_path = optarg;
			break;
		case 'j':
			options.as_json = true;
			break;
		case 'c':
			options.count = parse_count(optarg);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		case 'v':
			puts("ipoibctl " PROJECT_VERSION);
			exit(EXIT_SUCCESS);
		default:
			log_line("see 'ipoibctl --help'");
			exit(EXIT_USAGE);
		}
	}
	options.arguments = argv + optind + 1;
	options.argument_count = argc - optind - 1;
	return options;
}

int
main(int argc, char **argv)
{
	const struct options options = parse_options(argc, argv);

	if (options.argument_count < 0) {
		log_line("expected a command; see 'ipoibctl --help'");
		return EXIT_USAGE;
	}
	for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
		if (strcmp(commands[i].name, argv[optind]) == 0)
			return run(&commands[i], &options);
	}
	log_line("unknown command '%s'; expected interfaces, neighbors, routes, groups, stats, "
		 "host, resolve, mode, reload or capture",
		 argv[optind]);
	return EXIT_USAGE;
}
