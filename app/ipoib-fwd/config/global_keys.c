/* SPDX-License-Identifier: BSD-3-Clause */

/* The sections that concern the whole gateway. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "config/keys.h"

#define SHORTEST_NEIGHBOR_TIME_MS 10
#define LONGEST_NEIGHBOR_TIME_MS 86400000
/* A bond's LACP needs a poll every 100 ms. */
#define LONGEST_SLEEP_MS 50
#define SMALLEST_MSS 536

/* A shell would take them away, as in --lcores '(0-1)@2' or --vdev="net_tap0". */
static void
remove_quotes(char *word)
{
	char *first = word + strcspn(word, "\"'"), *last = word + strlen(word) - 1;

	if (first >= last || *first != *last || (first != word && first[-1] != '='))
		return;
	*last = '\0';
	memmove(first, first + 1, last - first);
}

static int
parse_eal_options(struct parser *p, char *value)
{
	struct config *config = p->config;
	char *word;

	while ((word = strtok_r(value, BLANKS, &value)) != NULL) {
		if (config->eal_word_count == CONFIG_MAX_EAL_WORDS)
			return parser_over_limit(p, CONFIG_MAX_EAL_WORDS, "words of EAL options");
		remove_quotes(word);
		word = strdup(word);
		if (word == NULL)
			return parser_out_of_memory(p);
		config->eal_lines[config->eal_word_count] = p->line;
		config->eal_words[config->eal_word_count++] = word;
	}
	return 0;
}

const struct section eal_section = {"eal", NULL, {{"options", parse_eal_options, true}}};

static int
parse_neighbor_time(struct parser *p, const char *value, uint32_t *ms)
{
	return parse_duration(p, value, SHORTEST_NEIGHBOR_TIME_MS, LONGEST_NEIGHBOR_TIME_MS, ms);
}

static int
parse_reachable_time(struct parser *p, char *value)
{
	return parse_neighbor_time(p, value, &p->config->neighbors.reachable_ms);
}

static int
parse_stale_time(struct parser *p, char *value)
{
	return parse_neighbor_time(p, value, &p->config->neighbors.stale_ms);
}

static int
parse_probe_interval(struct parser *p, char *value)
{
	return parse_neighbor_time(p, value, &p->config->neighbors.probe_interval_ms);
}

static int
parse_probes(struct parser *p, char *value)
{
	return parse_number(p, value, 1, 100, &p->config->neighbors.probes);
}

static int
parse_hold_packets(struct parser *p, char *value)
{
	return parse_number(p, value, 1, CONFIG_MAX_HELD, &p->config->neighbors.hold_packets);
}

static int
parse_neighbor_limit(struct parser *p, char *value)
{
	return parse_number(p, value, 8, 1000000, &p->config->neighbors.limit);
}

static int
parse_solicit_rate(struct parser *p, char *value)
{
	return parse_number(p, value, 1, 1000000, &p->config->neighbors.solicit_rate);
}

const struct section neighbors_section = {
	"neighbors",
	NULL,
	{
		{"reachable_time", parse_reachable_time, false},
		{"stale_time", parse_stale_time, false},
		{"probe_interval", parse_probe_interval, false},
		{"probes", parse_probes, false},
		{"hold_packets", parse_hold_packets, false},
		{"limit", parse_neighbor_limit, false},
		{"solicit_rate", parse_solicit_rate, false},
	},
};

static int
parse_idle(struct parser *p, char *value)
{
	p->config->spin = strcasecmp(value, "spin") == 0;
	if (!p->config->spin && strcasecmp(value, "sleep") != 0)
		return parser_expected(p, "sleep or spin", value);
	return 0;
}

static int
parse_longest_sleep(struct parser *p, char *value)
{
	return parse_duration(p, value, 1, LONGEST_SLEEP_MS, &p->config->longest_sleep_ms);
}

static int
parse_icmp_error_rate(struct parser *p, char *value)
{
	return parse_number(p, value, 0, 1000000, &p->config->icmp_error_rate);
}

static int
parse_mss_clamp(struct parser *p, char *value)
{
	bool on;

	if (parse_switch(p, value, &on) == 0)
		p->config->mss_ceiling = on ? UINT16_MAX : 0;
	else if (parse_number(p, value, SMALLEST_MSS, UINT16_MAX, &p->config->mss_ceiling) < 0)
		return parser_expected(p, "yes, no, or an MSS from 536 to 65535", value);
	return 0;
}

const struct section forwarding_section = {
	"forwarding",
	NULL,
	{
		{"idle", parse_idle, false},
		{"longest_sleep", parse_longest_sleep, false},
		{"icmp_error_rate", parse_icmp_error_rate, false},
		{"mss_clamp", parse_mss_clamp, false},
	},
};

static int
parse_host_rate(struct parser *p, char *value)
{
	return parse_number(p, value, 0, 1000000, &p->config->host.rate);
}

static int
parse_routing_rate(struct parser *p, char *value)
{
	return parse_number(p, value, 1, 1000000, &p->config->host.routing_rate);
}

const struct section host_section = {
	"host",
	NULL,
	{
		{"rate", parse_host_rate, false},
		{"routing_rate", parse_routing_rate, false},
	},
};

/* An IPv6 address needs brackets, or its end could not be told from the port. */
static bool
read_listen_address(char *text, struct ip_addr *addr)
{
	const size_t size = strlen(text);
	const bool brackets = text[0] == '[' && text[size - 1] == ']';

	if (size == 0 || strcmp(text, "*") == 0)
		return ip_addr_parse("0.0.0.0", addr) == 0;
	if (strcasecmp(text, "localhost") == 0)
		return ip_addr_parse("127.0.0.1", addr) == 0;
	text[size - brackets] = '\0';
	return ip_addr_parse(text + brackets, addr) == 0 && ip_is_v6(addr) == brackets;
}

static int
parse_listen(struct parser *p, char *value)
{
	struct config_metrics *metrics = &p->config->metrics;
	const char *colon = strrchr(value, ':');
	char host[INET6_ADDRSTRLEN + sizeof("[]")] = "";
	bool on;

	metrics->line = p->line;
	if (parse_switch(p, value, &on) == 0 && !on)
		return 0;
	if (colon != NULL)
		snprintf(host, sizeof(host), "%.*s", (int)(colon - value), value);
	if (colon == NULL || !read_listen_address(host, &metrics->addr) ||
	    parse_number(p, colon + 1, 1, UINT16_MAX, &metrics->port) < 0)
		return parser_expected(
			p, "ADDRESS:PORT, such as 127.0.0.1:9464, [::1]:9464 or :9464", value);
	return 0;
}

const struct section metrics_section = {"metrics", NULL, {{"listen", parse_listen, false}}};
