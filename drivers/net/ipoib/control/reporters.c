/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include "control/reporters.h"

/* It has no padding, so it is compared as bytes. */
struct ipoib_reporter_entry {
	uint8_t mac[RTE_ETHER_ADDR_LEN];
	uint8_t group[IPOIB_IPV6_ADDR_LEN]; /* IPv6 groups of different scopes share an MGID */
	bool is_any_source;
	uint8_t source[IPOIB_IPV6_ADDR_LEN];
};

#define SAME_LISTENER offsetof(struct ipoib_reporter_entry, is_any_source)
#define SAME_ENTRY sizeof(struct ipoib_reporter_entry)

static bool
has_entry(const struct ipoib_reporters *reporters, const struct ipoib_reporter_entry *entry)
{
	for (unsigned int i = 0; i < reporters->count; i++)
		if (memcmp(&reporters->entries[i], entry, SAME_ENTRY) == 0)
			return true;
	return false;
}

static void
add_entry(struct ipoib_reporters *reporters, const struct ipoib_reporter_entry *entry)
{
	struct ipoib_reporter_entry *entries = NULL;

	if (has_entry(reporters, entry))
		return;
	if (reporters->count < IPOIB_MAX_REPORTER_ENTRIES)
		entries = realloc(reporters->entries, (reporters->count + 1) * sizeof(*entries));
	if (entries == NULL) {
		reporters->has_overflowed = true;
		return;
	}
	reporters->entries = entries;
	entries[reporters->count++] = *entry;
}

static void
remove_entries(struct ipoib_reporters *reporters, const struct ipoib_reporter_entry *like,
	       size_t compared_len)
{
	for (unsigned int i = reporters->count; i-- > 0;)
		if (memcmp(&reporters->entries[i], like, compared_len) == 0)
			reporters->entries[i] = reporters->entries[--reporters->count];
}

/* Lists only add, as a report may be one part of several, or answer a query for some sources. */
static void
update_sources(struct ipoib_reporters *reporters, struct ipoib_reporter_entry entry,
	       const struct ipoib_group_record *record)
{
	entry.is_any_source = false;
	for (size_t i = 0; i < record->source_count; i++) {
		memcpy(entry.source, record->sources + i * record->source_len, record->source_len);
		if (record->type == IPOIB_BLOCK_OLD_SOURCES)
			remove_entries(reporters, &entry, SAME_ENTRY);
		else
			add_entry(reporters, &entry);
	}
}

static bool
excludes(const struct ipoib_group_record *record)
{
	return record->type == IPOIB_MODE_IS_EXCLUDE || record->type == IPOIB_CHANGE_TO_EXCLUDE;
}

bool
ipoib_record_is_join(const struct ipoib_group_record *record)
{
	return excludes(record) ||
	       (record->type != IPOIB_BLOCK_OLD_SOURCES && record->source_count != 0);
}

bool
ipoib_reporters_update(struct ipoib_reporters *reporters, const struct rte_ether_addr *mac,
		       const struct ipoib_group_record *record)
{
	const bool includes =
		record->type == IPOIB_MODE_IS_INCLUDE || record->type == IPOIB_CHANGE_TO_INCLUDE;
	struct ipoib_reporter_entry any = {.is_any_source = true};

	memcpy(any.mac, mac, sizeof(any.mac));
	memcpy(any.group, record->group.bytes,
	       record->group.is_ipv6 ? IPOIB_IPV6_ADDR_LEN : sizeof(rte_be32_t));
	if (excludes(record) || (includes && record->source_count == 0))
		remove_entries(reporters, &any, SAME_LISTENER);
	else if (record->type == IPOIB_CHANGE_TO_INCLUDE)
		remove_entries(reporters, &any, SAME_ENTRY);
	if (excludes(record))
		add_entry(reporters, &any);
	else if (!has_entry(reporters, &any))
		update_sources(reporters, any, record);
	return reporters->count != 0 || reporters->has_overflowed;
}

void
ipoib_reporters_free(struct ipoib_reporters *reporters)
{
	free(reporters->entries);
}
