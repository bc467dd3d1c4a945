/* SPDX-License-Identifier: BSD-3-Clause */

/* ipoib-fwd: an IP gateway between InfiniBand and Ethernet. */

#include <getopt.h>
#include <stdlib.h>

#include <rte_eal.h>
#include <rte_version.h>

#include "control/listener.h"
#include "control/server.h"
#include "eal.h"
#include "log.h"
#include "monitor.h"
#include "port.h"

/* The command line or the config file is wrong, so starting again will not help. */
#define EXIT_USAGE 2

struct options {
	char *program;
	char **eal_options;
	int eal_option_count;
	const char *config_path;
	const char *socket_path;
	bool check_only;
};

static const char usage[] =
	"Usage: ipoib-fwd [EAL OPTIONS --] --config FILE [--check] [--socket PATH]\n"
	"Routes IPv4 between InfiniBand and Ethernet ports.\n"
	"\n"
	"  --config FILE  the interfaces and routes\n"
	"  --check        check the file and exit, without touching any device\n"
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
		{"config", required_argument, NULL, 'c'}, {"check", no_argument, NULL, 'k'},
		{"socket", required_argument, NULL, 's'}, {"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'v'},	  {0},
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
	return options;
}

static struct config *
load_config(const char *path)
{
	FILE *file = fopen(path, "re");
	struct config_error error;
	struct config *config;

	if (file == NULL) {
		log_line("cannot open %s: %s", path, strerror(errno));
		return NULL;
	}
	config = config_read(file, &error);
	fclose(file);
	if (config == NULL)
		fprintf(stderr, "%s:%u: %s\n", path, error.line, error.text);
	return config;
}

static int
forward_until_stopped(struct gateway *gateway, const struct listener *listener)
{
	struct monitor monitor;
	struct server server;
	int ret;

	if (monitor_start(&monitor, gateway) < 0)
		return -1;
	ret = server_start(&server, gateway, listener->fd);
	if (ret == 0) {
		log_line("ready: forwarding on %u lcore%s, control socket %s",
			 gateway->worker_count, gateway->worker_count == 1 ? "" : "s",
			 listener->address.sun_path);
		gateway_run(gateway);
		server_join(&server);
	}
	gateway_stop(gateway);
	monitor_join(&monitor);
	return ret;
}

static int
run_gateway(const struct config *config, const struct listener *listener)
{
	struct gateway *gateway = gateway_create(config);
	unsigned int missing_mbufs;
	int ret;

	if (gateway == NULL)
		return -1;
	ret = ports_start(gateway);
	if (ret == 0)
		ret = forward_until_stopped(gateway, listener);
	gateway_free_datapath(gateway);
	missing_mbufs = ports_close(gateway);
	gateway_free(gateway);
	if (missing_mbufs > 0)
		log_line("stopped, but %u mbufs were not returned", missing_mbufs);
	else if (ret == 0)
		log_line("stopped, every mbuf returned");
	return ret;
}

static int
run(const struct config *config, const struct options *options)
{
	struct listener listener;
	int ret;

	monitor_block_signals();
	/* First, so that a second gateway that is started by mistake touches no device. */
	if (listener_open(&listener, options->socket_path) < 0)
		return -1;
	ret = eal_start(config, options->program, options->eal_options, options->eal_option_count);
	if (ret == 0) {
		ret = run_gateway(config, &listener);
		rte_eal_cleanup();
	}
	listener_close(&listener);
	return ret;
}

int
main(int argc, char **argv)
{
	const struct options options = parse_options(argc, argv);
	struct config *config = load_config(options.config_path);
	int status = EXIT_SUCCESS;

	if (config == NULL)
		return EXIT_USAGE;
	if (options.check_only)
		printf("%s: ok (interfaces: %u, static routes: %u)\n", options.config_path,
		       config->iface_count, config->route_count);
	else if (run(config, &options) < 0)
		status = EXIT_FAILURE;
	config_free(config);
	return status;
}
