/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "host.h"
#include "memory.h"

/*
 * A key is an index and a variant byte, which changes with each registration so that a stale key
 * fails. The indexes start above that of MLX5_INVALID_LKEY.
 */
#define KEY_FIRST_INDEX 0x10
#define KEY_VARIANT_BITS 8

#define ACCESS_NEEDING_WRITE (IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_ATOMIC)
#define ACCESS_SUPPORTED                                                                      \
	(IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_READ | ACCESS_NEEDING_WRITE | \
	 IB_UVERBS_ACCESS_HUGETLB | IB_UVERBS_ACCESS_OPTIONAL_RANGE)

int
command_alloc_pd(const struct command *command)
{
	struct object *pd = object_create(command->context, OBJECT_PD, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp response;

	if (pd == NULL)
		return -ENOMEM;
	response.pd_handle = pd->handle;
	COMMAND_RESPOND(command, &response);
	/* libmlx5 wants the adapter's own number for it too. */
	command_output(command, UVERBS_ATTR_UHW_OUT, &pd->handle, sizeof(pd->handle));
	return 0;
}

int
command_dealloc_pd(const struct command *command)
{
	struct object *pd;
	int error = object_find_unused(command->context, OBJECT_PD,
				       command_handle(command, UVERBS_ATTR_DESTROY_PD_HANDLE), &pd);

	if (error == 0)
		object_destroy(command->context, pd);
	return error;
}

static int
check_registration(const struct ib_uverbs_reg_mr *request)
{
	if ((request->access_flags & ~ACCESS_SUPPORTED) != 0)
		return -EOPNOTSUPP;
	if ((request->access_flags & ACCESS_NEEDING_WRITE) != 0 &&
	    (request->access_flags & IB_UVERBS_ACCESS_LOCAL_WRITE) == 0)
		return -EINVAL;
	return (request->start ^ request->hca_va) % getpagesize() == 0 ? 0 : -EINVAL;
}

int
command_reg_mr(const struct command *command)
{
	struct context *context = command->context;
	struct ib_uverbs_reg_mr_resp response;
	struct ib_uverbs_reg_mr request;
	struct object *pd;
	struct mr *mr;
	int error;

	COMMAND_REQUEST(command, &request);
	pd = object_find(context, OBJECT_PD, request.pd_handle);
	if (pd == NULL)
		return -EINVAL;
	error = check_registration(&request);
	if (error != 0)
		return error;
	mr = object_create(context, OBJECT_MR, sizeof(*mr));
	if (mr == NULL)
		return -ENOMEM;
	mr->writable = (request.access_flags & IB_UVERBS_ACCESS_LOCAL_WRITE) != 0;
	error = host_pin(context, &mr->object, request.start, request.length, mr->writable);
	if (error != 0) {
		object_destroy(context, &mr->object);
		return error;
	}

	mr->pd = pd;
	pd->users++;
	mr->relaxed = (request.access_flags & IB_UVERBS_ACCESS_RELAXED_ORDERING) != 0;
	context->client->relaxed_mrs += mr->relaxed;
	mr->key =
		(KEY_FIRST_INDEX + mr->object.handle) << KEY_VARIANT_BITS | ++context->key_variant;
	mr->memory = user_pointer(request.start);
	mr->iova = request.hca_va;
	mr->length = request.length;
	response.mr_handle = mr->object.handle;
	response.lkey = response.rkey = mr->key;
	COMMAND_RESPOND(command, &response);
	return 0;
}

int
command_dereg_mr(const struct command *command)
{
	struct mr *mr = object_find(command->context, OBJECT_MR,
				    command_handle(command, UVERBS_ATTR_DESTROY_MR_HANDLE));

	if (mr == NULL)
		return -EINVAL;
	mr->pd->users--;
	command->context->client->relaxed_mrs -= mr->relaxed;
	object_destroy(command->context, &mr->object);
	return 0;
}

struct iovec
memory_resolve(struct context *context, struct ibv_sge segment, bool writing, struct evidence wqe)
{
	uint32_t key = segment.lkey, length = segment.length;
	uint64_t address = segment.addr, offset;
	const struct mr *mr =
		object_find(context, OBJECT_MR, (key >> KEY_VARIANT_BITS) - KEY_FIRST_INDEX);
	const struct srq *srq = writing ? wqe.qp->rq.shared : NULL;

	if (mr == NULL || mr->key != key)
		violation(context, RULE_KEY_UNKNOWN, wqe, "lkey 0x%x was never issued, or is stale",
			  key);
	if (mr->pd != (srq != NULL ? srq->pd : wqe.qp->pd))
		violation(context, RULE_KEY_DOMAIN, wqe, "lkey 0x%x is of another PD than the %s",
			  key, srq != NULL ? "SRQ" : "QP");
	offset = address - mr->iova;
	if (offset > mr->length || length > mr->length - offset)
		violation(context, RULE_KEY_BOUNDS, wqe,
			  "%u bytes at 0x%" PRIx64 " leave the %" PRIu64 " bytes at 0x%" PRIx64
			  " of lkey 0x%x",
			  length, address, mr->length, mr->iova, key);
	if (writing && !mr->writable)
		violation(context, RULE_KEY_ACCESS, wqe,
			  "a receive uses lkey 0x%x, which lacks IBV_ACCESS_LOCAL_WRITE", key);
	return (struct iovec){mr->memory + offset, length};
}

/* Takes as much of the length as lies in one piece. */
static struct iovec
take_piece(struct segments *segments, size_t length)
{
	struct iovec *part = &segments->parts[segments->next];
	const struct iovec piece = {part->iov_base, MIN(length, part->iov_len)};

	part->iov_base = (uint8_t *)part->iov_base + piece.iov_len;
	part->iov_len -= piece.iov_len;
	segments->next += part->iov_len == 0;
	segments->length -= piece.iov_len;
	return piece;
}

void
segments_skip(struct segments *segments, size_t length)
{
	while (length > 0)
		length -= take_piece(segments, length).iov_len;
}

void
segments_read(struct segments *segments, uint8_t *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		struct iovec piece = take_piece(segments, length - done);

		memcpy(bytes + done, piece.iov_base, piece.iov_len);
		done += piece.iov_len;
	}
}

void
segments_write(struct segments *segments, const uint8_t *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		struct iovec piece = take_piece(segments, length - done);

		memcpy(piece.iov_base, bytes + done, piece.iov_len);
		done += piece.iov_len;
	}
}
