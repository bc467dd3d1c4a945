/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include "control/cm.h"

#define OWN_PATIENCE ipoib_cm_timeout_us(IPOIB_CM_RESPONSE_TIMEOUT)
#define TIMEWAIT (OWN_PATIENCE * (IPOIB_CM_RETRIES + 1))
/* Bounds on what a peer may ask for: 4 ms to 17 s. */
#define SHORTEST_TIMEOUT 10
#define LONGEST_TIMEOUT 22

void
ipoib_cm_init(struct ipoib_cm *cm, const struct ipoib_cm_ops *ops, struct ipoib_timers *timers,
	      struct ipoib_counters *counters, uint64_t ca_guid, uint32_t seed)
{
	*cm = (struct ipoib_cm){ops, timers, counters, ca_guid, .last_number = seed};
	TAILQ_INIT(&cm->owned);
	TAILQ_INIT(&cm->ended);
}

/* For communication and transaction IDs. An odd step visits every number before it repeats one. */
static uint32_t
next_number(struct ipoib_cm *cm)
{
	do
		cm->last_number += 0x9e3779b9;
	while (cm->last_number == 0);
	return cm->last_number;
}

static uint64_t
patience_for(uint8_t code)
{
	return ipoib_cm_timeout_us(RTE_MIN(RTE_MAX(code, SHORTEST_TIMEOUT), LONGEST_TIMEOUT));
}

static void
send_message(struct ipoib_cm *cm, const struct ipoib_cm_address *to,
	     const struct ipoib_cm_message *message)
{
	struct umad_packet mad;

	ipoib_cm_encode(&mad, message);
	cm->ops->send(cm, to, &mad);
}

static struct ipoib_cm_message
answer_to(const struct ipoib_cm_message *message, uint16_t attribute)
{
	return (struct ipoib_cm_message){
		.attribute = attribute,
		.transaction = message->transaction,
		.local_id = message->remote_id,
		.remote_id = message->local_id,
	};
}

static void
reject(struct ipoib_cm *cm, const struct ipoib_cm_address *to,
       const struct ipoib_cm_message *message, uint16_t reason)
{
	struct ipoib_cm_message rej = answer_to(message, UMAD_CM_ATTR_REJ);

	rej.subject =
		message->attribute == UMAD_CM_ATTR_REQ ? IPOIB_CM_ABOUT_REQ : IPOIB_CM_ABOUT_REP;
	rej.reason = reason;
	send_message(cm, to, &rej);
}

static void
forget(struct ipoib_cm_id *id)
{
	ipoib_timer_stop(&id->timer);
	TAILQ_REMOVE(&id->cm->ended, id, entry);
	id->cm->ended_count--;
	free(id);
}

void
ipoib_cm_fini(struct ipoib_cm *cm)
{
	for (struct ipoib_cm_id *id = TAILQ_FIRST(&cm->ended), *next; id != NULL; id = next) {
		next = TAILQ_NEXT(id, entry);
		forget(id);
	}
}

static void on_timer(struct ipoib_timer *timer);

static void
enter_timewait(struct ipoib_cm_id *id)
{
	id->state = IPOIB_CM_TIMEWAIT;
	ipoib_timer_start(id->cm->timers, &id->timer, TIMEWAIT, on_timer);
}

static void *
disown(struct ipoib_cm_id *id)
{
	struct ipoib_cm *cm = id->cm;
	void *owner = id->owner;

	if (cm->ended_count == IPOIB_CM_MAX_ENDED)
		forget(TAILQ_FIRST(&cm->ended));
	id->owner = NULL;
	TAILQ_REMOVE(&cm->owned, id, entry);
	TAILQ_INSERT_TAIL(&cm->ended, id, entry);
	cm->ended_count++;
	return owner;
}

static void
end(struct ipoib_cm_id *id, enum ipoib_cm_ending ending)
{
	enter_timewait(id);
	if (id->owner != NULL)
		id->cm->ops->ended(disown(id), ending);
}

static void
send_and_await(struct ipoib_cm_id *id)
{
	id->was_asked_to_wait = false;
	send_message(id->cm, &id->peer, &id->last);
	ipoib_timer_start(id->cm->timers, &id->timer, id->patience, on_timer);
}

static void
start_exchange(struct ipoib_cm_id *id, enum ipoib_cm_state state)
{
	id->state = state;
	id->last.local_id = id->local_id;
	id->last.transaction = next_number(id->cm);
	id->patience = OWN_PATIENCE;
	id->retries_left = IPOIB_CM_RETRIES;
	send_and_await(id);
}

/* The peer may not know our ID yet, so the GUID tells it whose attempt this was. */
static void
abandon(struct ipoib_cm_id *id)
{
	send_message(id->cm, &id->peer,
		     &(struct ipoib_cm_message){
			     .attribute = UMAD_CM_ATTR_REJ,
			     .transaction = next_number(id->cm),
			     .local_id = id->local_id,
			     .remote_id = id->remote_id,
			     .subject = IPOIB_CM_ABOUT_OTHER,
			     .reason = IPOIB_CM_TIMEOUT,
			     .ca_guid = id->cm->ca_guid,
		     });
}

static void
disconnect(struct ipoib_cm_id *id)
{
	if (id->state == IPOIB_CM_REQ_SENT) {
		abandon(id);
		enter_timewait(id);
		return;
	}
	id->last = (struct ipoib_cm_message){
		.attribute = UMAD_CM_ATTR_DREQ, .remote_id = id->remote_id, .qpn = id->remote_qpn};
	start_exchange(id, IPOIB_CM_DREQ_SENT);
}

static void
establish(struct ipoib_cm_id *id)
{
	id->state = IPOIB_CM_ESTABLISHED;
	ipoib_timer_stop(&id->timer);
}

static void
on_timer(struct ipoib_timer *timer)
{
	struct ipoib_cm_id *id = container_of(timer, struct ipoib_cm_id, timer);

	if (id->state == IPOIB_CM_TIMEWAIT) {
		forget(id);
	} else if (id->state == IPOIB_CM_REP_SENT && id->cm->ops->has_heard(id->owner)) {
		establish(id);
	} else if (id->retries_left > 0) {
		id->retries_left--;
		ipoib_count(id->cm->counters, IPOIB_CM_RESENDS, 1);
		send_and_await(id);
	} else {
		if (id->state != IPOIB_CM_DREQ_SENT)
			abandon(id);
		end(id, IPOIB_CM_UNANSWERED);
	}
}

static struct ipoib_cm_id *
find(struct ipoib_cm *cm, const struct ipoib_cm_message *message,
     bool (*matches)(const struct ipoib_cm_id *id, const struct ipoib_cm_message *message))
{
	struct ipoib_cm_id *id;

	TAILQ_FOREACH(id, &cm->owned, entry)
		if (matches(id, message))
			return id;
	TAILQ_FOREACH(id, &cm->ended, entry)
		if (matches(id, message))
			return id;
	return NULL;
}

static bool
is_addressed(const struct ipoib_cm_id *id, const struct ipoib_cm_message *message)
{
	return id->local_id == message->remote_id &&
	       (id->remote_qpn == 0 || id->remote_id == message->local_id);
}

static bool
is_same_request(const struct ipoib_cm_id *id, const struct ipoib_cm_message *message)
{
	return id->is_passive && id->remote_id == message->local_id &&
	       id->remote_guid == message->ca_guid;
}

static bool
has_same_remote_qp(const struct ipoib_cm_id *id, const struct ipoib_cm_message *message)
{
	return id->owner != NULL && id->remote_qpn == message->qpn &&
	       id->remote_guid == message->ca_guid;
}

/* A peer that offers a queue pair which we are connected to has forgotten that connection. */
static bool
close_stale(struct ipoib_cm *cm, const struct ipoib_cm_message *message)
{
	struct ipoib_cm_id *stale = find(cm, message, has_same_remote_qp);

	if (stale == NULL)
		return false;
	disconnect(stale);
	cm->ops->ended(disown(stale), IPOIB_CM_CLOSED);
	return true;
}

static void
learn_peer(struct ipoib_cm_id *id, const struct ipoib_cm_message *message)
{
	id->remote_id = message->local_id;
	id->remote_qpn = message->qpn;
	id->remote_guid = message->ca_guid;
}

static uint16_t
accept_request(struct ipoib_cm *cm, const struct ipoib_cm_message *req,
	       const struct ipoib_cm_address *from)
{
	struct ipoib_cm_id *id = calloc(1, sizeof(*id));
	uint16_t reason;

	if (id == NULL)
		return IPOIB_CM_NO_RESOURCES;
	id->last = answer_to(req, UMAD_CM_ATTR_REP);
	reason = cm->ops->requested(cm, req, from, &id->last, &id->owner);
	if (reason != 0) {
		free(id);
		return reason;
	}
	id->cm = cm;
	id->state = IPOIB_CM_REP_SENT;
	id->is_passive = true;
	id->local_id = id->last.local_id = next_number(cm);
	id->local_qpn = id->last.qpn;
	id->last.ca_guid = cm->ca_guid;
	id->peer = *from;
	id->patience = patience_for(req->local_timeout);
	id->retries_left = req->cm_retries;
	learn_peer(id, req);
	TAILQ_INSERT_TAIL(&cm->owned, id, entry);
	send_and_await(id);
	return 0;
}

static bool
on_req(struct ipoib_cm *cm, const struct ipoib_cm_message *req, const struct ipoib_cm_address *from)
{
	struct ipoib_cm_id *id = find(cm, req, is_same_request);
	uint16_t reason = 0;

	if (!ipoib_qpn_is_unicast(req->qpn))
		return false;
	if (id == NULL)
		reason = close_stale(cm, req) ? IPOIB_CM_STALE : accept_request(cm, req, from);
	else if (id->state == IPOIB_CM_REP_SENT)
		send_message(cm, &id->peer, &id->last);
	else if (id->owner == NULL)
		reason = IPOIB_CM_STALE;
	if (reason != 0)
		reject(cm, from, req, reason);
	return true;
}

static void
accept_reply(struct ipoib_cm_id *id, const struct ipoib_cm_message *rep)
{
	struct ipoib_cm *cm = id->cm;
	const uint16_t reason =
		close_stale(cm, rep) ? IPOIB_CM_STALE : cm->ops->replied(id->owner, rep);

	if (reason != 0) {
		reject(cm, &id->peer, rep, reason);
		end(id, reason == IPOIB_CM_STALE ? IPOIB_CM_REFUSED_AS_STALE : IPOIB_CM_REFUSED);
		return;
	}
	learn_peer(id, rep);
	establish(id);
	id->last = answer_to(rep, UMAD_CM_ATTR_RTU);
	send_message(cm, &id->peer, &id->last);
}

static bool
on_rep(struct ipoib_cm *cm, const struct ipoib_cm_message *rep, const struct ipoib_cm_address *from)
{
	struct ipoib_cm_id *id = find(cm, rep, is_addressed);

	if (!ipoib_qpn_is_unicast(rep->qpn) || (id != NULL && id->is_passive))
		return false;
	if (id == NULL || id->state == IPOIB_CM_TIMEWAIT)
		reject(cm, from, rep, IPOIB_CM_INVALID_COMM_ID);
	else if (id->state == IPOIB_CM_REQ_SENT)
		accept_reply(id, rep);
	else
		/* The RTU was lost, or the DREQ that followed it. */
		send_message(cm, &id->peer, &id->last);
	return true;
}

static bool
on_rej(struct ipoib_cm *cm, const struct ipoib_cm_message *rej)
{
	const bool names_no_id = rej->remote_id == 0 && rej->reason == IPOIB_CM_TIMEOUT;
	struct ipoib_cm_id *id = find(cm, rej, names_no_id ? is_same_request : is_addressed);

	if (id == NULL)
		return false;
	if (id->state == IPOIB_CM_REQ_SENT && rej->reason == IPOIB_CM_INVALID_SERVICE_ID &&
	    (id->last.service_id & IPOIB_CM_PREFIX_LINUX) != 0) {
		/* Under a new ID, so that a copy of this refusal does not end the second try. */
		id->last.service_id ^= IPOIB_CM_PREFIX_LINUX | IPOIB_CM_PREFIX_RFC;
		id->local_id = next_number(cm);
		start_exchange(id, IPOIB_CM_REQ_SENT);
	} else if (id->state != IPOIB_CM_TIMEWAIT) {
		end(id,
		    rej->reason == IPOIB_CM_STALE ? IPOIB_CM_REFUSED_AS_STALE : IPOIB_CM_REFUSED);
	}
	return true;
}

/* Once for each of our sends, so that a peer cannot keep us waiting for ever. */
static void
on_mra(struct ipoib_cm_id *id, const struct ipoib_cm_message *mra)
{
	if (id->was_asked_to_wait ||
	    id->state !=
		    (mra->subject == IPOIB_CM_ABOUT_REQ ? IPOIB_CM_REQ_SENT : IPOIB_CM_REP_SENT))
		return;
	id->was_asked_to_wait = true;
	ipoib_timer_start(id->cm->timers, &id->timer,
			  id->patience + patience_for(mra->service_timeout), on_timer);
}

/* Even one that we know nothing of is answered, or its sender would go on asking. */
static bool
on_dreq(struct ipoib_cm *cm, const struct ipoib_cm_message *dreq,
	const struct ipoib_cm_address *from)
{
	const struct ipoib_cm_message drep = answer_to(dreq, UMAD_CM_ATTR_DREP);
	struct ipoib_cm_id *id = find(cm, dreq, is_addressed);

	if (id != NULL && id->local_qpn != dreq->qpn)
		return false;
	if (id != NULL && id->state != IPOIB_CM_TIMEWAIT)
		end(id, IPOIB_CM_CLOSED);
	send_message(cm, from, &drep);
	return true;
}

static bool
on_confirmation(struct ipoib_cm *cm, const struct ipoib_cm_message *message)
{
	struct ipoib_cm_id *id = find(cm, message, is_addressed);

	if (id == NULL)
		return false;
	if (message->attribute == UMAD_CM_ATTR_MRA)
		on_mra(id, message);
	else if (message->attribute == UMAD_CM_ATTR_RTU && id->state == IPOIB_CM_REP_SENT)
		establish(id);
	else if (message->attribute == UMAD_CM_ATTR_DREP && id->state == IPOIB_CM_DREQ_SENT)
		enter_timewait(id);
	return true;
}

static bool
handle(struct ipoib_cm *cm, const struct ipoib_cm_message *message,
       const struct ipoib_cm_address *from)
{
	switch (message->attribute) {
	case UMAD_CM_ATTR_REQ:
		return on_req(cm, message, from);
	case UMAD_CM_ATTR_REP:
		return on_rep(cm, message, from);
	case UMAD_CM_ATTR_REJ:
		return on_rej(cm, message);
	case UMAD_CM_ATTR_DREQ:
		return on_dreq(cm, message, from);
	default:
		return on_confirmation(cm, message);
	}
}

/* A port may have to answer with a GRH although the message came without one. */
static struct ipoib_cm_address
with_gid(struct ipoib_cm *cm, const struct ipoib_cm_message *message, struct ipoib_cm_address from)
{
	const struct ipoib_cm_id *id;

	if (from.has_grh)
		return from;
	if (message->attribute == UMAD_CM_ATTR_REQ)
		from.route.dgid = message->sgid;
	else if ((id = find(cm, message, is_addressed)) != NULL)
		from.route.dgid = id->peer.route.dgid;
	return from;
}

void
ipoib_cm_receive(struct ipoib_cm *cm, const struct umad_packet *mad,
		 const struct ipoib_cm_address *from)
{
	struct ipoib_cm_message message;

	if (ipoib_cm_decode(mad, &message)) {
		const struct ipoib_cm_address sender = with_gid(cm, &message, *from);

		if (handle(cm, &message, &sender))
			return;
	}
	ipoib_count(cm->counters, IPOIB_CM_IGNORED, 1);
}

int
ipoib_cm_connect(struct ipoib_cm *cm, void *owner, const struct ipoib_cm_address *to,
		 const struct ipoib_cm_message *req)
{
	struct ipoib_cm_id *id = calloc(1, sizeof(*id));

	if (id == NULL)
		return -ENOMEM;
	*id = (struct ipoib_cm_id){
		.cm = cm,
		.owner = owner,
		.local_id = next_number(cm),
		.local_qpn = req->qpn,
		.peer = *to,
		.last = *req,
	};
	id->last.attribute = UMAD_CM_ATTR_REQ;
	id->last.service_id |= IPOIB_CM_PREFIX_LINUX;
	id->last.ca_guid = cm->ca_guid;
	id->last.remote_timeout = IPOIB_CM_RESPONSE_TIMEOUT;
	id->last.local_timeout = IPOIB_CM_RESPONSE_TIMEOUT;
	id->last.cm_retries = IPOIB_CM_RETRIES;
	TAILQ_INSERT_TAIL(&cm->owned, id, entry);
	start_exchange(id, IPOIB_CM_REQ_SENT);
	return 0;
}

void
ipoib_cm_close(struct ipoib_cm *cm, const void *owner)
{
	struct ipoib_cm_id *id;

	TAILQ_FOREACH(id, &cm->owned, entry) {
		if (id->owner == owner) {
			disconnect(id);
			disown(id);
			return;
		}
	}
}
