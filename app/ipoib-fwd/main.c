/* SPDX-License-Identifier: BSD-3-Clause */

/* ipoib-fwd: an IP gateway between InfiniBand and Ethernet. */

#include <getopt.h>
#include <stdlib.h>

#include <rte_eal.h>
#include <rte_version.h>

#include "check/check.h"
#include "control/control.h"
#include "control/listener.h"
#include "control/notify.h"
#include "datapath/burst.h"
#include "eal.h"
#include "log.h"

/* The command line or the config file is wrong, so starting again will not help. */
#define EXIT_USAGE 2

struct options {
	char *program;
	char **eal_options;
	int eal_option_count;
	const char *config_path;
	const char *socket_path;
	bool check_only;
	bool strict;
};

static const char usage[] =
	"Usage: ipoib-fwd [EAL OPTIONS --] --config FILE [--check [--strict]] [--socket PATH]\n"
	"Routes IPv4 and IPv6 between InfiniBand and Ethernet ports.\n"
	"\n"
	"  --config FILE  the interfaces and routes\n"
	"  --check        check the file, report on this machine, and exit\n"
	"  --strict       with --check, exit with 1 if the machine has a fault\n"
	"  --socket PATH  where ipoibctl reaches this gateway\n"
	"  --help         print this text\n"
	"  --version      print the version\n"
	"\n"
	"EAL options are DPDK's, such as '-l 1-2', or '--no-huge' where there are no hugepages.\n"
	"They are added to those in the file's [eal] section.\n";

static void __rte_noreturn
usage_error(const char *what, const char *word)
{
	log_line("%s%s; see 'ipoib-fwd --help'", what, word);
	exit(EXIT_USAGE);
}

static struct options
parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{"config", required_argument, NULL, 'c'},
		{"check", no_argument, NULL, 'k'},
		{"socket", required_argument, NULL, 's'},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'v'},
		{"strict", no_argument, NULL, 't'},
		{0},
	};
	struct options options = {.program = argv[0], .eal_options = argv + 1};
	int option, word;

	for (int i = 1; i < argc && optind == 1; i++) {
		if (strcmp(argv[i], "--") == 0) {
			options.eal_option_count = i - 1;
			optind = i + 1;
		}
	}
	for (word = optind; (option = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
	     word = optind) {
		switch (option) {
		case 'c':
			options.config_path = optarg;
			break;
		case 'k':
			options.check_only = true;
			break;
		case 't':
			options.strict = true;
			break;
		case 's':
			options.socket_path = optarg;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		case 'v':
			printf("ipoib-fwd %s (%s)\n", PROJECT_VERSION, rte_version());
			exit(EXIT_SUCCESS);
		case ':':
			usage_error("expected a value after ", argv[word]);
		default:
			usage_error("EAL options must be followed by '--'; unknown option ",
				    argv[word]);
		}
	}
	if (optind < argc)
		usage_error("unexpected argument ", argv[optind]);
	if (options.config_path == NULL)
		usage_error("expected ", "--config FILE");
	if (options.strict && !options.check_only)
		usage_error("expected --check with ", "--strict");
	return options;
}

static int
forward_until_stopped(struct gateway *gateway, const struct options *options,
		      const struct listener *listener)
{
	static struct control control;

	if (control_start(&control, gateway, options->config_path, listener->fd) < 0)
		return -1;
	log_line("ready: forwarding on %u lcore%s, with %s header checks, control socket %s",
		 gateway->worker_count, gateway->worker_count == 1 ? "" : "s",
		 burst_ipv4_path()->name, listener->address.sun_path);
	notify_systemd("READY=1");
	gateway_run(gateway);
	control_join(&control);
	return 0;
}

/* These take over the config. */
static int
run_gateway(struct config *config, const struct options *options, const struct listener *listener)
{
	struct gateway *gateway = gateway_create(config);
	unsigned int missing_mbufs;
	int ret;

	if (gateway == NULL)
		return -1;
	ret = forward_until_stopped(gateway, options, listener);
	missing_mbufs = gateway_free(gateway);
	if (missing_mbufs > 0)
		log_line("stopped, but %u mbufs were not returned", missing_mbufs);
	else if (ret == 0)
		log_line("stopped, every mbuf returned");
	return ret;
}

static int
run(struct config *config, const struct options *options, const struct eal_words *given)
{
	struct listener listener;
	int ret = -1;

	control_block_signals();
	/* First, so that a second gateway that is started by mistake touches no device. */
	if (listener_open(&listener, options->socket_path) < 0) {
		config_free(config);
		return -1;
	}
	if (eal_start(config, options->program, given) == 0) {
		ret = run_gateway(config, options, &listener);
		rte_eal_cleanup();
	} else {
		config_free(config);
	}
	listener_close(&listener);
	return ret;
}

static int
check(struct config *config, const struct options *options, const struct eal_words *given)
{
	unsigned int faults;

	printf("%s: ok (interfaces: %u, static routes: %u)\n", options->config_path,
	       config->iface_count, config->route_count);
	faults = check_machine(config, given, options->socket_path);
	config_free(config);
	return faults > 0 && options->strict ? -1 : 0;
}

int
main(int argc, char **argv)
{
	const struct options options = parse_options(argc, argv);
	struct config_error error;
	struct config *config = config_load(options.config_path, &error);
	static struct eal_words given;

	if (config == NULL) {
		fprintf(stderr, "%s\n", error.text);
		return EXIT_USAGE;
	}
	if (eal_words_collect(&given, config, options.eal_options, options.eal_option_count) < 0) {
		config_free(config);
		return EXIT_USAGE;
	}
	return (options.check_only ? check : run)(config, &options, &given) < 0 ? EXIT_FAILURE
										: EXIT_SUCCESS;
}
