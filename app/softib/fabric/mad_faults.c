/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <string.h>

#include <infiniband/umad_sa.h>

#include "mad_faults.h"
#include "sa.h"

#define MAX_DELAYED 16384

struct delayed_mad {
	TAILQ_ENTRY(delayed_mad) link;
	uint64_t due;
	struct port *entry;
	struct mad mad;
	uint64_t bytes[];
};

void
chance_set(struct chance *chance, unsigned int percent, uint32_t seed)
{
	*chance = (struct chance){percent, {0x330e, seed, seed >> 16}};
}

static bool
strikes(struct chance *chance)
{
	return chance->percent != 0 && erand48(chance->state) * 100 < chance->percent;
}

static bool
loses(struct hca *hca, struct chance *chance)
{
	bool lost = strikes(chance);

	hca->adapter->drops[DROP_MAD_LOST] += lost;
	return lost;
}

static void
delay(struct fabric *fabric, struct hca *hca, const struct mad *mad)
{
	size_t size = MAX(mad->size, MAD_SIZE);
	struct delayed_mad *delayed =
		fabric->delayed_count < MAX_DELAYED ? malloc(sizeof(*delayed) + size) : NULL;

	if (delayed == NULL) {
		hca->adapter->drops[DROP_MAD_QUEUE_FULL]++;
		return;
	}
	delayed->due = now_ns() + hca->mad_faults.sa_delay_ms * NS_PER_MS;
	delayed->entry = &hca->adapter->port;
	delayed->mad = *mad;
	delayed->mad.header = memcpy(delayed->bytes, mad->header, size);
	TAILQ_INSERT_TAIL(&fabric->delayed, delayed, link);
	fabric->delayed_count++;
}

static bool
intercept_answer(struct fabric *fabric, struct hca *client, const struct mad *mad)
{
	if (loses(client, &client->mad_faults.sa_loss))
		return true;
	if (client->mad_faults.sa_delay_ms == 0)
		return false;
	delay(fabric, client, mad);
	return true;
}

static bool
intercept_query(struct fabric *fabric, struct hca *client, struct port *entry,
		const struct mad *mad)
{
	if (loses(client, &client->mad_faults.sa_loss))
		return true;
	if (strikes(&client->mad_faults.sa_busy)) {
		mad_refuse(fabric, entry, mad, UMAD_STATUS_BUSY);
		return true;
	}
	if (client->mad_faults.joins_to_refuse == 0 || sa_classify(mad->header) != QUERY_JOIN)
		return false;
	client->mad_faults.joins_to_refuse--;
	mad_refuse(fabric, entry, mad, UMAD_SA_STATUS_REQ_INVALID << 8);
	return true;
}

bool
mad_faults_intercept(struct fabric *fabric, struct port *source, struct port *entry,
		     const struct mad *mad)
{
	struct hca *sender = port_hca(&fabric->topology, source);
	struct hca *receiver = port_hca(&fabric->topology, entry);

	if (sender == NULL || receiver == NULL)
		return false;
	if (mad->header->mgmt_class == UMAD_CLASS_CM)
		return loses(sender, &sender->mad_faults.cm_loss) ||
		       (receiver != sender && loses(receiver, &receiver->mad_faults.cm_loss));
	if (mad->header->mgmt_class != UMAD_CLASS_SUBN_ADM || sa_is_own(mad->header))
		return false;
	return is_response(mad->header) ? intercept_answer(fabric, receiver, mad)
					: intercept_query(fabric, sender, entry, mad);
}

uint64_t
mad_faults_service(struct fabric *fabric)
{
	uint64_t now = now_ns(), next_due = UINT64_MAX;
	struct delayed_mad *delayed, *next;

	for (delayed = TAILQ_FIRST(&fabric->delayed); delayed != NULL; delayed = next) {
		next = TAILQ_NEXT(delayed, link);
		if (delayed->due > now) {
			next_due = MIN(next_due, delayed->due);
			continue;
		}
		TAILQ_REMOVE(&fabric->delayed, delayed, link);
		fabric->delayed_count--;
		mad_arrive(fabric, delayed->entry, &delayed->mad);
		free(delayed);
	}
	return next_due;
}
