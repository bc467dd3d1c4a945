/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/mirror.h"

#include <search.h>
#include <stdlib.h>

struct walk {
	void (*visit)(void *context, const struct mirror_route *route);
	void *context;
};

int
mirror_find_twin(const struct mirror *mirror, uint32_t ifindex)
{
	for (unsigned int i = 0; i < mirror->twin_count; i++) {
		if (mirror->twins[i].ifindex == ifindex)
			return i;
	}
	return -1;
}

void
mirror_add_address(struct mirror_twin *twin, const struct ip_prefix *address)
{
	if (twin->address_count == MIRROR_ADDRESS_SLOTS)
		twin->left_out++;
	else
		twin->addresses[twin->address_count++] = *address;
}

bool
mirror_same_twin(const struct mirror_twin *a, const struct mirror_twin *b)
{
	bool same = a->ifindex == b->ifindex && a->address_count == b->address_count &&
		    a->left_out == b->left_out && a->stands_by == b->stands_by;

	for (unsigned int i = 0; same && i < a->address_count; i++)
		same = ip_prefix_compare(&a->addresses[i], &b->addresses[i]) == 0;
	return same;
}

void
mirror_copy_twins(struct mirror *to, const struct mirror *from)
{
	to->twin_count = from->twin_count;
	memcpy(to->twins, from->twins, from->twin_count * sizeof(*from->twins));
}

/* A route starts with its prefix. */
static int
compare_prefixes(const void *a, const void *b)
{
	return ip_prefix_compare(a, b);
}

static int
compare_routes(const void *a, const void *b)
{
	const struct mirror_route *left = a, *right = b;
	const uint64_t left_rank = (uint64_t)left->table << 32 | left->metric;
	const uint64_t right_rank = (uint64_t)right->table << 32 | right->metric;
	const int order = compare_prefixes(a, b);

	return order != 0 ? order : (left_rank > right_rank) - (left_rank < right_rank);
}

bool
mirror_has_route(const struct mirror_routes *routes, const struct mirror_route *route)
{
	return tfind(route, &routes->tree, compare_routes) != NULL;
}

bool
mirror_has_prefix(const struct mirror_routes *routes, const struct ip_prefix *prefix)
{
	return tfind(prefix, &routes->tree, compare_prefixes) != NULL;
}

bool
mirror_same_way(const struct mirror_route *a, const struct mirror_route *b)
{
	return a->kind == b->kind && a->refusal == b->refusal && a->hop_count == b->hop_count &&
	       memcmp(a->hops, b->hops, a->hop_count * sizeof(*a->hops)) == 0;
}

static struct mirror_route *
copy_of(const struct mirror_route *route)
{
	const size_t size = sizeof(*route) + route->hop_count * sizeof(*route->hops);
	struct mirror_route *copy = malloc(size);

	return copy != NULL ? memcpy(copy, route, size) : NULL;
}

static enum mirror_result
add(struct mirror_routes *routes, const struct mirror_route *route)
{
	struct mirror_route *copy;

	if (routes->count == CONFIG_MAX_ROUTES) {
		routes->left_out++;
		return MIRROR_CHANGED;
	}
	copy = copy_of(route);
	if (copy == NULL || tsearch(copy, &routes->tree, compare_routes) == NULL) {
		free(copy);
		return MIRROR_NO_MEMORY;
	}
	routes->count++;
	return MIRROR_CHANGED;
}

static enum mirror_result
replace(struct mirror_route **slot, const struct mirror_route *route)
{
	struct mirror_route *copy = copy_of(route);

	if (copy == NULL)
		return MIRROR_NO_MEMORY;
	free(*slot);
	*slot = copy;
	return MIRROR_CHANGED;
}

static enum mirror_result
delete_route(struct mirror_routes *routes, struct mirror_route *known)
{
	tdelete(known, &routes->tree, compare_routes);
	free(known);
	routes->count--;
	/* What was left out may fit now. */
	return routes->left_out > 0 ? MIRROR_UNSURE : MIRROR_CHANGED;
}

/*
 * A message may concern one of several rivals, or one hop of an IPv6 route, or be older than the
 * last dump. Rather than repeat the kernel's rules for those, the mirror asks again.
 */
enum mirror_result
mirror_change_route(struct mirror_routes *routes, enum mirror_change change,
		    const struct mirror_route *route)
{
	struct mirror_route **slot = tfind(route, &routes->tree, compare_routes);

	/* News may repeat what a dump has listed, so only a dump can count what is left out. */
	if (slot == NULL && routes->count == CONFIG_MAX_ROUTES && route->kind != MIRROR_FOREIGN &&
	    change != MIRROR_LIST)
		return MIRROR_UNSURE;
	if (slot == NULL)
		return change == MIRROR_DELETE || route->kind == MIRROR_FOREIGN
			       ? MIRROR_SAME
			       : add(routes, route);
	if (change == MIRROR_LIST) {
		if (mirror_is_ignored(*slot) && route->kind != MIRROR_FOREIGN &&
		    !mirror_is_ignored(route) && replace(slot, route) == MIRROR_NO_MEMORY)
			return MIRROR_NO_MEMORY;
		(*slot)->has_rivals = true;
		return MIRROR_SAME;
	}
	/* Ignored routes have no hops by which to tell a rival from a repetition. */
	if ((*slot)->has_rivals || route->kind == MIRROR_FOREIGN ||
	    (change == MIRROR_ADD && mirror_is_ignored(route)))
		return MIRROR_UNSURE;
	if (mirror_same_way(*slot, route))
		return change == MIRROR_DELETE ? delete_route(routes, *slot) : MIRROR_SAME;
	return change == MIRROR_REPLACE ? replace(slot, route) : MIRROR_UNSURE;
}

void
mirror_clear_routes(struct mirror_routes *routes)
{
	tdestroy(routes->tree, free);
	*routes = (struct mirror_routes){0};
}

static void
visit_node(const void *node, VISIT when, void *context)
{
	const struct walk *walk = context;

	if (when == postorder || when == leaf)
		walk->visit(walk->context, *(const struct mirror_route *const *)node);
}

void
mirror_walk(const struct mirror_routes *routes,
	    void (*visit)(void *context, const struct mirror_route *route), void *context)
{
	twalk_r(routes->tree, visit_node, &(struct walk){visit, context});
}
