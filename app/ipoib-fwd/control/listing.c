/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/listing.h"

#include <stdlib.h>

#include "control/control.h"

struct listing {
	struct sequel sequel;
	const struct gateway *gateway;
	listing_part *part;
	struct listing_place place;
	struct report report; /* of the last part */
	char *text;
};

static const void *
next_part(struct sequel *sequel, size_t *size)
{
	struct listing *listing = container_of(sequel, struct listing, sequel);
	struct report *report = &listing->report;
	const size_t earlier_rows = report->rows;

	if (!report->goes_on)
		return NULL;
	free(listing->text);
	report_begin(report, report->name);
	report->rows = earlier_rows;
	report->goes_on = listing->part(listing->gateway, &listing->place, report);
	listing->text = report_end(report, size);
	return listing->text;
}

static void
free_listing(struct sequel *sequel)
{
	struct listing *listing = container_of(sequel, struct listing, sequel);

	free(listing->text);
	free(listing);
}

void
listing_start(struct request *request, struct report *report, listing_part *part)
{
	const struct gateway *gateway = request->control->gateway;
	struct listing_place place = {0};
	struct listing *listing;

	report->goes_on = part(gateway, &place, report);
	if (!report->goes_on)
		return;
	listing = malloc(sizeof(*listing));
	if (listing == NULL) {
		report->failed = true;
		return;
	}
	*listing = (struct listing){{next_part, free_listing}, gateway, part, place, *report, NULL};
	request->sequel = &listing->sequel;
}
