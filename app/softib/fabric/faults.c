/* SPDX-License-Identifier: BSD-3-Clause */
/* softib fault NODE KIND [VALUE [SEED]] */
#include <arpa/inet.h>
#include <string.h>

#include "mad_faults.h"
#include "order.h"
#include "sa.h"

#define MAX_DELAY_MS 60000
#define DEFAULT_SEED 1
#define BROADCAST_MGID "ff12:401b:ffff::ffff:ffff"

#define VALUE(order) ((order)->words[3])
#define SEED(order) ((order)->words[4])

static json_t *
fail_qp(const struct order *order, enum fault fault)
{
	uint64_t qpn = FAULT_ANY_QP;

	if (VALUE(order)[0] != '\0' && !parse_number(VALUE(order), 2, MULTICAST_QPN - 1, &qpn))
		return refusal("'%s' is no QP number; expected 2 to 0xfffffe", VALUE(order));
	order->hca->adapter->faults[fault] = qpn;
	return json_object();
}

static json_t *
fail_send(const struct order *order)
{
	return fail_qp(order, FAULT_SEND);
}

static json_t *
fail_receive(const struct order *order)
{
	return fail_qp(order, FAULT_RECEIVE);
}

static json_t *
fail_cq(const struct order *order)
{
	return fail_qp(order, FAULT_CQ);
}

static json_t *
congest(const struct order *order)
{
	const bool on = strcmp(VALUE(order), "on") == 0;

	if (!on && strcmp(VALUE(order), "off") != 0)
		return refusal("congestion cannot be '%s'; expected on or off", VALUE(order));
	order->hca->adapter->congested = on;
	return json_object();
}

static json_t *
fail_setup(const struct order *order)
{
	uint64_t count;

	if (!parse_number(VALUE(order), 0, UINT32_MAX, &count))
		return refusal(
			"'%s' is no count of calls; expected 1 for the next call, or 0 for none",
			VALUE(order));
	order->hca->adapter->setup_failed = NOT_SETUP;
	order->hca->adapter->setup_countdown = count;
	return json_object();
}

static json_t *
set_chance(const struct order *order, struct chance *chance)
{
	uint64_t percent, seed = DEFAULT_SEED;

	if (!parse_number(VALUE(order), 0, 100, &percent))
		return refusal("'%s' is no percentage; expected 0 to 100", VALUE(order));
	if (SEED(order)[0] != '\0' && !parse_number(SEED(order), 0, UINT32_MAX, &seed))
		return refusal("'%s' is no seed; expected 0 to %u", SEED(order), UINT32_MAX);
	chance_set(chance, percent, seed);
	return json_object();
}

static json_t *
lose_sa_mads(const struct order *order)
{
	return set_chance(order, &order->hca->mad_faults.sa_loss);
}

static json_t *
answer_busy(const struct order *order)
{
	return set_chance(order, &order->hca->mad_faults.sa_busy);
}

static json_t *
lose_cm_mads(const struct order *order)
{
	return set_chance(order, &order->hca->mad_faults.cm_loss);
}

static json_t *
delay_answers(const struct order *order)
{
	uint64_t delay;

	if (!parse_number(VALUE(order), 0, MAX_DELAY_MS, &delay))
		return refusal("'%s' is no delay; expected 0 to %d milliseconds", VALUE(order),
			       MAX_DELAY_MS);
	order->hca->mad_faults.sa_delay_ms = delay;
	return json_object();
}

static json_t *
refuse_joins(const struct order *order)
{
	uint64_t count;

	if (!parse_number(VALUE(order), 0, UINT32_MAX, &count))
		return refusal("'%s' is no count of joins; expected 0 to %u", VALUE(order),
			       UINT32_MAX);
	order->hca->mad_faults.joins_to_refuse = count;
	return json_object();
}

static json_t *
leave_group(const struct order *order)
{
	union ibv_gid mgid;

	if (inet_pton(AF_INET6, VALUE(order)[0] != '\0' ? VALUE(order) : BROADCAST_MGID, &mgid) !=
		    1 ||
	    mgid.raw[0] != 0xff)
		return refusal("'%s' is no MGID; expected one such as " BROADCAST_MGID,
			       VALUE(order));
	if (!manager_is_running(&order->fabric->manager) ||
	    order->hca->adapter->port.state != IBV_PORT_ACTIVE)
		return refusal(
			"node %s cannot reach the SA; it needs an active port and a running SM",
			order->words[1]);
	sa_leave_group(order->fabric, order->hca, &mgid);
	return json_object();
}

json_t *
order_leave_result(const struct order *order)
{
	int status = order->hca->leave_status;

	if (status > 0)
		return refusal(
			"the SA answered with status 0x%04x; is node %s a full member of that "
			"group? 'saquery MCMR' lists them",
			status, order->words[1]);
	return json_pack("{sb}", "done", status == 0);
}

static json_t *
clear_faults(const struct order *order)
{
	struct adapter *adapter = order->hca->adapter;

	for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
		adapter->faults[fault] = 0;
	adapter->congested = false;
	adapter->setup_countdown = 0;
	order->hca->mad_faults = (struct mad_faults){0};
	return json_object();
}

static const struct {
	const char *name;
	unsigned int most_values;
	json_t *(*arm)(const struct order *order);
} kinds[] = {
	{"send-error", 1, fail_send}, {"recv-error", 1, fail_receive},
	{"cq-error", 1, fail_cq},     {"congestion", 1, congest},
	{"setup", 1, fail_setup},     {"sa-loss", 2, lose_sa_mads},
	{"sa-busy", 2, answer_busy},  {"sa-delay", 1, delay_answers},
	{"cm-loss", 2, lose_cm_mads}, {"sa-refuse", 1, refuse_joins},
	{"leave", 1, leave_group},    {"clear", 0, clear_faults},
};

json_t *
order_fault(const struct order *order)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		unsigned int extra = 3 + kinds[i].most_values;

		if (strcmp(kinds[i].name, order->words[2]) != 0)
			continue;
		if (extra < MAX_WORDS && order->words[extra][0] != '\0')
			return refusal("unexpected '%s' for the fault %s", order->words[extra],
				       kinds[i].name);
		return kinds[i].arm(order);
	}
	return refusal("unknown fault '%s'; expected send-error, recv-error, cq-error, congestion, "
		       "setup, sa-loss, sa-busy, sa-delay, sa-refuse, cm-loss, leave or clear",
		       order->words[2]);
}
