/* SPDX-License-Identifier: BSD-3-Clause */

#include "control/sa_query.h"

#include <stdbool.h>
#include <string.h>

#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_types.h>

#define GSI_QPN 1
#define DEFAULT_PARTITION 0x7fff
#define WELL_KNOWN_SA_GUID_START 0x02
#define WELL_KNOWN_SA_GUID_END 0x02

/* A PathRecord's component mask has a bit for each field that a query sets. */
#define PATH_DGID (1 << 2)
#define PATH_SGID (1 << 3)
#define PATH_COUNT (1 << 12)
#define PATH_PKEY (1 << 13)

struct path_record {
	uint8_t service_id[8];
	uint8_t destination_gid[16];
	uint8_t source_gid[16];
	uint8_t lids_flow_class[9];
	uint8_t count;
	rte_be16_t pkey;
	uint8_t rest[12];
};

union mad_buffer {
	struct ib_user_mad header;
	uint8_t bytes[sizeof(struct ib_user_mad) + sizeof(struct umad_sa_packet)];
};

static bool
find_sa(const struct rte_pmd_ipoib_info *info, union mad_buffer *buffer)
{
	umad_port_t port;

	if (umad_get_port(info->ibdev, info->ib_port, &port) < 0)
		return false;
	umad_set_addr(buffer, port.sm_lid, GSI_QPN, port.sm_sl, UMAD_QKEY);
	for (unsigned int i = port.pkeys_size; i-- > 0;) {
		if ((port.pkeys[i] & ~PKEY_FULL_MEMBER) == DEFAULT_PARTITION)
			umad_set_pkey(buffer, i);
	}
	umad_release_port(&port);
	return true;
}

/* Gives 1 if the SA has such a path, 0 if it has none, and -1 without a clear answer. */
static int
ask(int fd, int agent, const struct rte_pmd_ipoib_info *info, const uint8_t *gid, uint64_t mask)
{
	struct path_record record = {.count = 1,
				     .pkey = rte_cpu_to_be_16(info->pkey | PKEY_FULL_MEMBER)};
	struct umad_sa_packet mad = {
		.mad_hdr = {.base_version = UMAD_BASE_VERSION,
			    .mgmt_class = UMAD_CLASS_SUBN_ADM,
			    .class_version = UMAD_SA_CLASS_VERSION,
			    .method = UMAD_METHOD_GET,
			    .tid = rte_cpu_to_be_64(mask),
			    .attr_id = RTE_BE16(UMAD_SA_ATTR_PATH_REC)},
		.comp_mask = rte_cpu_to_be_64(mask),
	};
	union mad_buffer buffer = {.bytes = {0}};
	int length = sizeof(mad), ret;

	memcpy(record.destination_gid, gid, sizeof(record.destination_gid));
	memcpy(record.source_gid, info->addr.gid, sizeof(record.source_gid));
	memcpy(mad.data, &record, sizeof(record));
	memcpy(umad_get_mad(&buffer), &mad, sizeof(mad));
	if (!find_sa(info, &buffer))
		return -1;
	ret = umad_send(fd, agent, &buffer, length, QUERY_PATIENCE_MS, 0);
	/* A virtual function refuses what has no GRH. */
	if (ret < 0) {
		buffer.header.addr.grh_present = 1;
		memcpy(buffer.header.addr.gid, info->addr.gid, 8);
		buffer.header.addr.gid[8] = WELL_KNOWN_SA_GUID_START;
		buffer.header.addr.gid[15] = WELL_KNOWN_SA_GUID_END;
		ret = umad_send(fd, agent, &buffer, length, QUERY_PATIENCE_MS, 0);
	}
	if (ret < 0 || umad_recv(fd, &buffer, &length, QUERY_PATIENCE_MS) < 0 ||
	    umad_status(&buffer) != 0)
		return -1;
	memcpy(&mad, umad_get_mad(&buffer), sizeof(mad));
	if (mad.mad_hdr.status == 0)
		return 1;
	/* Any other refusal, such as "busy" or "no resources", says nothing of the path. */
	ret = rte_be_to_cpu_16(mad.mad_hdr.status);
	return ret == UMAD_SA_STATUS_NO_RECORDS << 8 || ret == UMAD_SA_STATUS_INVALID_GID << 8 ? 0
											       : -1;
}

enum sa_verdict
sa_query_path(const struct rte_pmd_ipoib_info *port, const uint8_t gid[16])
{
	const uint64_t ends = PATH_DGID | PATH_SGID | PATH_COUNT;
	int fd = umad_open_port(port->ibdev, port->ib_port);
	int agent = fd < 0 ? -1
			   : umad_register(fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
	int inside = agent < 0 ? -1 : ask(fd, agent, port, gid, ends | PATH_PKEY);
	int anywhere = inside == 0 ? ask(fd, agent, port, gid, ends) : inside;

	if (fd >= 0)
		umad_close_port(fd);
	if (anywhere <= 0)
		return anywhere < 0 ? PATH_NO_ANSWER : PATH_NONE;
	return inside > 0 ? PATH_FOUND : PATH_IN_OTHER_PARTITION;
}
