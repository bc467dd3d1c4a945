/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/merge.h"

#include <stdlib.h>

#include <rte_common.h>

#include "config/intern.h"
#include "tables/trie.h"

/* The rest is for the subnets and the gateway's own addresses. */
#define NODES_FOR_ROUTES ((TRIE_MAX_MIB - 64) * TRIE_NODES_PER_MIB)

/* An upper bound, which is close when routes are counted in their order. */
struct trie_use {
	size_t nodes;
	const struct ip_prefix *last;
};

struct work {
	struct merger *merger;
	const struct config *written;
	const struct mirror *mirror;
	unsigned int table; /* the twins' */
	struct config_iface *ifaces[CONFIG_MAX_IFACES]; /* of the mirror's twins, or NULL */
	struct ip_prefix subnets[CONFIG_MAX_IFACES * CONFIG_ADDRESS_SLOTS]; /* sorted */
	unsigned int subnet_count;
	struct intern next_hops;
	struct intern hop_sets;
	unsigned int statics_taken;
	const struct mirror_route *last; /* that was taken */
	unsigned int last_set;
	const struct mirror_route *outermost; /* the last that forwards and lies in no such other */
	const struct mirror_route *unusable; /* inside that, while no higher metric has served */
	struct trie_use tries[2]; /* of the twins' table: IPv4's and IPv6's */
	bool out_of_memory;
};

static void
skip(struct merger_skips *skips, const struct ip_prefix *prefix, bool is_address,
     const char *reason)
{
	skips->count++;
	if (skips->named_count < MERGER_NAMED_SKIPS)
		skips->named[skips->named_count++] =
			(struct merger_skip){*prefix, is_address, reason};
}

static bool
overlaps_a_subnet(const struct config *config, const struct config_iface *iface,
		  const struct ip_prefix *prefix)
{
	for (const struct config_iface *other = config->ifaces;
	     other < config->ifaces + config->iface_count; other++) {
		for (unsigned int i = 0; other->table == iface->table && i < other->address_count;
		     i++) {
			const struct ip_prefix *subnet = &other->addresses[i].prefix;

			if (ip_prefix_contains(subnet, &prefix->addr) ||
			    ip_prefix_contains(prefix, &subnet->addr))
				return true;
		}
	}
	return false;
}

/* Gives why it cannot be added, or NULL. */
static const char *
add_address(struct merger *merger, struct config_iface *iface, struct ip_prefix address)
{
	const int subnet = config_iface_subnet(iface, &address.addr);
	const bool is_link_local = ip_is_link_local(&address.addr);

	if (config_iface_has_address(iface, &address.addr))
		return NULL;
	/* keepalived gives an address no subnet unless it is told one. */
	if (subnet >= 0)
		address.length = iface->addresses[subnet].prefix.length;
	if (config_address_fault(&address) != NULL)
		return "the config file would refuse it as an address";
	if (subnet < 0 && !is_link_local && overlaps_a_subnet(&merger->config, iface, &address))
		return "it overlaps another subnet of the gateway";
	if (iface->address_count >= CONFIG_MAX_ADDRESSES + (config_iface_link_local(iface) >= 0))
		return "its interface has 16 addresses already";
	iface->addresses[iface->address_count++] =
		(struct config_address){address, CONFIG_MIRRORED};
	merger->addresses++;
	return NULL;
}

/* Only the gateway that has the shared address answers ARP for other hosts. */
static void
stand_by(struct config_iface *iface)
{
	iface->proxy_arp = false;
	if (iface->relay == RELAY_YES)
		iface->relay = RELAY_ROUTED;
}

static void
add_addresses(struct work *w)
{
	struct config *config = &w->merger->config;

	for (unsigned int i = 0; i < w->mirror->twin_count; i++) {
		const struct mirror_twin *twin = &w->mirror->twins[i];
		const struct config_iface *found = config_find_twin(config, twin->name.text);

		if (found == NULL)
			continue;
		w->ifaces[i] = &config->ifaces[found - config->ifaces];
		w->merger->skipped.count += twin->left_out;
		if (twin->stands_by)
			stand_by(w->ifaces[i]);
		for (unsigned int j = 0; j < twin->address_count; j++) {
			const char *fault =
				add_address(w->merger, w->ifaces[i], twin->addresses[j]);

			if (fault != NULL)
				skip(&w->merger->skipped, &twin->addresses[j], true, fault);
		}
	}
}

static int
compare_prefixes(const void *a, const void *b)
{
	return ip_prefix_compare(a, b);
}

static void
list_subnets(struct work *w)
{
	const struct config *config = &w->merger->config;

	for (const struct config_iface *iface = config->ifaces;
	     iface < config->ifaces + config->iface_count; iface++) {
		for (unsigned int i = 0; iface->table == w->table && i < iface->address_count; i++)
			w->subnets[w->subnet_count++] =
				ip_prefix_network(&iface->addresses[i].prefix);
	}
	qsort(w->subnets, w->subnet_count, sizeof(*w->subnets), compare_prefixes);
}

/* Gives the item's position, or -1 if it has none below the limit. */
static int
intern_below(struct work *w, struct intern *set, const void *item, unsigned int limit)
{
	int index = intern_find(set, item);

	if (index >= 0 || set->count >= limit || w->out_of_memory)
		return index;
	index = intern_add(set, item);
	w->out_of_memory = index < 0;
	return index < 0 ? -1 : index;
}

/* Gives why it cannot be added, or NULL. */
static const char *
add_hop(struct work *w, struct config_hop_set *set, const struct mirror_hop *hop)
{
	const struct config *config = &w->merger->config;
	struct config_next_hop next = {.via = hop->via, .table = w->table};
	const int twin = mirror_find_twin(w->mirror, hop->ifindex);
	const struct config_iface *iface = twin >= 0 ? w->ifaces[twin] : NULL;
	int index;

	if (iface == NULL || config_iface_subnet(iface, &hop->via) < 0 ||
	    config_iface_has_address(iface, &hop->via))
		return "its next hop is no other host in a subnet of its interface";
	next.dev = iface->name;
	next.iface = iface - config->ifaces;
	index = intern_below(w, &w->next_hops, &next,
			     RTE_MIN(config->neighbors.limit, (uint32_t)CONFIG_MAX_NEXT_HOPS));
	if (index < 0)
		return "there are too many next hops; see 'limit' in [neighbors]";
	set->weights[set->count] = hop->weight;
	set->hops[set->count++] = index;
	return NULL;
}

/* Sets last_set, or gives why it cannot. One usable hop is enough. */
static const char *
find_hop_set(struct work *w, const struct mirror_route *route)
{
	struct config_hop_set set = {.refusal = route->refusal};
	const char *fault = NULL;
	int index;

	if (route->kind == MIRROR_OPAQUE)
		return "the kernel hides its next hops; set net.ipv4.nexthop_compat_mode to 1";
	if (route->kind == MIRROR_ENCAPSULATES)
		return "the gateway adds no labels or tunnel headers";
	if (w->last != NULL && mirror_same_way(w->last, route))
		return NULL;
	for (unsigned int i = 0; i < route->hop_count; i++)
		fault = add_hop(w, &set, &route->hops[i]);
	if (set.count == 0 && fault != NULL)
		return fault;
	/* Equal weights are written as none. */
	if (set.count > 0 && memcmp(set.weights, set.weights + 1, set.count - 1) == 0)
		memset(set.weights, 0, sizeof(set.weights));
	index = intern_below(w, &w->hop_sets, &set, CONFIG_MAX_HOP_SETS);
	if (index < 0)
		return "there are too many different sets of next hops";
	w->last_set = index;
	return NULL;
}

static bool
fits_the_trie(const struct work *w, const struct ip_prefix *prefix)
{
	const struct trie_use *use = &w->tries[ip_is_v6(&prefix->addr)];
	const uint32_t nodes = trie_nodes_for(prefix, use->last);

	return nodes == 0 || use->nodes + nodes <= NODES_FOR_ROUTES;
}

static void
count_in_trie(struct work *w, const struct ip_prefix *prefix)
{
	struct trie_use *use = &w->tries[ip_is_v6(&prefix->addr)];

	use->nodes += trie_nodes_for(prefix, use->last);
	use->last = prefix;
}

/* Takes the static routes up to a prefix in the twins' table, or all. Says if the last has it. */
static bool
take_statics(struct work *w, const struct ip_prefix *until)
{
	struct config *config = &w->merger->config;
	const struct config_route *last;

	for (; w->statics_taken < w->written->route_count; w->statics_taken++) {
		const struct config_route *route = &w->written->routes[w->statics_taken];

		if (until != NULL &&
		    (route->table > w->table ||
		     (route->table == w->table && ip_prefix_compare(&route->prefix, until) > 0)))
			break;
		config->routes[config->route_count++] = *route;
	}
	if (until == NULL || config->route_count == 0)
		return false;
	last = &config->routes[config->route_count - 1];
	return last->table == w->table && ip_prefix_compare(&last->prefix, until) == 0;
}

static void
append_route(struct work *w, const struct ip_prefix *prefix, unsigned int hop_set)
{
	struct config *config = &w->merger->config;

	config->routes[config->route_count++] =
		(struct config_route){*prefix, w->table, hop_set, CONFIG_MIRRORED};
	count_in_trie(w, prefix);
}

/* Its packets must not fall to a shorter prefix, and so leave unlabelled or by the wrong router. */
static void
refuse_unusable(struct work *w)
{
	const struct config_hop_set none = {.refusal = REFUSAL_UNREACHABLE};
	const int index = w->unusable != NULL && fits_the_trie(w, &w->unusable->prefix)
				  ? intern_below(w, &w->hop_sets, &none, CONFIG_MAX_HOP_SETS)
				  : -1;

	if (index >= 0)
		append_route(w, &w->unusable->prefix, index);
	w->unusable = NULL;
}

static bool
is_inside_a_route(const struct work *w, const struct ip_prefix *prefix)
{
	return w->outermost != NULL && w->outermost->prefix.length < prefix->length &&
	       ip_prefix_contains(&w->outermost->prefix, &prefix->addr);
}

static void
ignore_route(struct work *w, const struct mirror_route *route)
{
	static const char *const reasons[] = {
		[MIRROR_ELSEWHERE] = "it leads through an interface that is no twin",
		[MIRROR_OTHER_SUBNET] = "it is the subnet of an interface that is no twin",
		[MIRROR_NO_ROUTER] = "it names no router",
		[MIRROR_SELECTIVE] = "it is in another table, or goes by source or TOS",
	};

	skip(&w->merger->ignored, &route->prefix, false, reasons[route->kind]);
}

/* Gives why it cannot be used, or NULL. */
static const char *
take_route(struct work *w, const struct mirror_route *route)
{
	const char *fault = fits_the_trie(w, &route->prefix)
				    ? find_hop_set(w, route)
				    : "the lookup memory is full; use fewer or shorter prefixes";

	w->unusable = fault != NULL && is_inside_a_route(w, &route->prefix) ? route : NULL;
	if (fault != NULL)
		return fault;
	append_route(w, &route->prefix, w->last_set);
	w->merger->routes++;
	w->last = route;
	if (route->kind == MIRROR_FORWARDS && !is_inside_a_route(w, &route->prefix))
		w->outermost = route;
	return NULL;
}

/* A subnet comes first, then the file's route, and then the kernel's with the lowest metric. */
static void
add_route(void *context, const struct mirror_route *route)
{
	struct work *w = context;
	const char *fault = NULL;
	bool has_way;

	if (w->unusable != NULL && ip_prefix_compare(&w->unusable->prefix, &route->prefix) != 0)
		refuse_unusable(w);
	has_way = take_statics(w, &route->prefix) ||
		  bsearch(&route->prefix, w->subnets, w->subnet_count, sizeof(*w->subnets),
			  compare_prefixes) != NULL;
	if (!has_way && route->kind == MIRROR_ELSEWHERE && is_inside_a_route(w, &route->prefix))
		fault = "it leads through an interface that is no twin, so the gateway takes a "
			"shorter prefix; give the file a route for it";
	else if (mirror_is_ignored(route))
		ignore_route(w, route);
	else if (!has_way)
		fault = take_route(w, route);
	if (fault != NULL)
		skip(&w->merger->skipped, &route->prefix, false, fault);
}

/* The written config's items are all different, so they keep their positions. */
static void
add_routes(struct work *w)
{
	const struct config *written = w->written;
	struct config *config = &w->merger->config;

	w->next_hops = config_next_hop_intern();
	w->hop_sets = config_hop_set_intern();
	for (unsigned int i = 0; i < written->next_hop_count; i++)
		intern_below(w, &w->next_hops, &written->next_hops[i], CONFIG_MAX_NEXT_HOPS);
	for (unsigned int i = 0; i < written->hop_set_count; i++)
		intern_below(w, &w->hop_sets, &written->hop_sets[i], CONFIG_MAX_HOP_SETS);
	for (unsigned int i = 0; i < written->route_count; i++) {
		if (written->routes[i].table == w->table)
			count_in_trie(w, &written->routes[i].prefix);
	}
	config->route_count = 0;
	config->routes =
		calloc(written->route_count + w->mirror->routes.count + 1, sizeof(*config->routes));
	w->out_of_memory |= config->routes == NULL;
	if (!w->out_of_memory) {
		mirror_walk(&w->mirror->routes, add_route, w);
		refuse_unusable(w);
		take_statics(w, NULL);
	}
	config_take_hops(config, &w->next_hops, &w->hop_sets);
}

struct merger *
merger_create(const struct config *written, const struct mirror *mirror)
{
	struct work w = {.merger = calloc(1, sizeof(*w.merger)),
			 .written = written,
			 .mirror = mirror,
			 .table = config_find_twin(written, NULL)->table};

	if (w.merger == NULL)
		return NULL;
	w.merger->config = *written;
	w.merger->skipped.count = mirror->routes.left_out;
	add_addresses(&w);
	list_subnets(&w);
	add_routes(&w);
	if (!w.out_of_memory)
		return w.merger;
	merger_free(w.merger);
	return NULL;
}

struct merger *
merger_readdress(const struct merger *merger, const struct config *written,
		 const struct mirror *mirror)
{
	struct work w = {.merger = malloc(sizeof(*w.merger)), .mirror = mirror};

	if (w.merger == NULL)
		return NULL;
	*w.merger = *merger;
	memcpy(w.merger->config.ifaces, written->ifaces, sizeof(written->ifaces));
	w.merger->addresses = 0;
	add_addresses(&w);
	/* Only a whole merger can tell what is skipped. */
	w.merger->skipped = merger->skipped;
	return w.merger;
}

void
merger_free(struct merger *merger)
{
	if (merger == NULL)
		return;
	free(merger->config.next_hops);
	free(merger->config.hop_sets);
	free(merger->config.routes);
	free(merger);
}
