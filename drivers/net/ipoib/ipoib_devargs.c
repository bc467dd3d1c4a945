/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_kvargs.h>
#include <rte_string_fns.h>

#include "control/link.h"
#include "ipoib_devargs.h"

#define DEFAULT_CONNECTIONS 512
#define DEFAULT_CONNECTION_IDLE 60
#define MAX_CONNECTION_IDLE 86400
#define MIN_SA_RATE 10
#define MAX_SA_RATE 100000

/* Decimal, or hexadecimal after 0x. A leading zero is refused, since it could mean either. */
static bool
parse_number(const char *text, unsigned long max, unsigned long *value)
{
	const bool hex = strncasecmp(text, "0x", 2) == 0;
	const char *digits = hex ? text + 2 : text;

	if (digits[0] == '\0' || (!hex && digits[0] == '0') ||
	    digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")] != '\0')
		return false;
	*value = strtoul(digits, NULL, hex ? 16 : 10);
	return *value >= 1 && *value <= max;
}

static bool
parse_ibdev(const char *value, struct ipoib_devargs *devargs)
{
	return rte_strscpy(devargs->ibdev, value, sizeof(devargs->ibdev)) > 0;
}

static bool
parse_port(const char *value, struct ipoib_devargs *devargs)
{
	unsigned long port;

	if (!parse_number(value, UINT8_MAX - 1, &port))
		return false;
	devargs->port = port;
	return true;
}

static bool
parse_pkey(const char *value, struct ipoib_devargs *devargs)
{
	unsigned long pkey;

	if (!parse_number(value, UINT16_MAX, &pkey) || pkey == IPOIB_PKEY_FULL_MEMBER)
		return false;
	devargs->pkey = pkey | IPOIB_PKEY_FULL_MEMBER;
	/* Linux names a partition's interface ib0.8001, and people copy that. */
	if (value[0] != '0' && strlen(value) <= 4)
		devargs->pkey_if_hex = strtoul(value, NULL, 16);
	return true;
}

const char *
ipoib_mode_name(enum rte_pmd_ipoib_mode mode)
{
	return mode == RTE_PMD_IPOIB_MODE_CONNECTED ? "connected" : "datagram";
}

bool
ipoib_mode_parse(const char *text, enum rte_pmd_ipoib_mode *mode)
{
	*mode = strcasecmp(text, "connected") == 0 ? RTE_PMD_IPOIB_MODE_CONNECTED
						   : RTE_PMD_IPOIB_MODE_DATAGRAM;
	return strcasecmp(text, ipoib_mode_name(*mode)) == 0;
}

static bool
parse_mode(const char *value, struct ipoib_devargs *devargs)
{
	return ipoib_mode_parse(value, &devargs->mode);
}

static bool
parse_framing(const char *value, struct ipoib_devargs *devargs)
{
	if (strcasecmp(value, "native") == 0)
		devargs->framing = IPOIB_FRAMING_NATIVE;
	return devargs->framing == IPOIB_FRAMING_NATIVE || strcasecmp(value, "ethernet") == 0;
}

static bool
parse_choice(const char *value, const char *on, const char *off, enum ipoib_choice *choice)
{
	*choice = strcasecmp(value, on) == 0	? IPOIB_ON
		  : strcasecmp(value, off) == 0 ? IPOIB_OFF
						: IPOIB_AUTO;
	return *choice != IPOIB_AUTO || strcasecmp(value, "auto") == 0;
}

static bool
parse_datapath(const char *value, struct ipoib_devargs *devargs)
{
	return parse_choice(value, "mlx5", "verbs", &devargs->device.direct);
}

static bool
parse_compact_av(const char *value, struct ipoib_devargs *devargs)
{
	return parse_choice(value, "on", "off", &devargs->device.compact_av);
}

static bool
parse_inline(const char *value, struct ipoib_devargs *devargs)
{
	unsigned long bytes = 0;
	const bool valid = strcmp(value, "0") == 0 || parse_number(value, IPOIB_MAX_INLINE, &bytes);

	devargs->device.inline_limit = bytes;
	return valid;
}

static bool
parse_count(const char *value, unsigned long max, unsigned int *count)
{
	unsigned long number = 0;
	const bool valid = parse_number(value, max, &number);

	*count = number;
	return valid;
}

static bool
parse_max_connections(const char *value, struct ipoib_devargs *devargs)
{
	return parse_count(value, IPOIB_MAX_CONNECTIONS, &devargs->max_connections);
}

static bool
parse_connection_idle(const char *value, struct ipoib_devargs *devargs)
{
	return parse_count(value, MAX_CONNECTION_IDLE, &devargs->connection_idle);
}

static bool
parse_sa_rate(const char *value, struct ipoib_devargs *devargs)
{
	return parse_count(value, MAX_SA_RATE, &devargs->sa_rate) &&
	       devargs->sa_rate >= MIN_SA_RATE;
}

static bool
parse_leave_groups(const char *value, struct ipoib_devargs *devargs)
{
	devargs->leave_groups = strcasecmp(value, "on") == 0;
	return devargs->leave_groups || strcasecmp(value, "off") == 0;
}

static bool
parse_mac(const char *value, struct ipoib_devargs *devargs)
{
	devargs->has_mac = true;
	return ipoib_hex_bytes_parse(value, devargs->mac.addr_bytes, RTE_ETHER_ADDR_LEN) == 0 &&
	       rte_is_valid_assigned_ether_addr(&devargs->mac);
}

static bool
parse_peer(const char *value, struct ipoib_devargs *devargs)
{
	devargs->has_peer = true;
	return rte_pmd_ipoib_addr_parse(value, &devargs->peer) == 0 &&
	       ipoib_addr_is_unicast(&devargs->peer);
}

static const struct devarg {
	const char *key;
	bool (*parse)(const char *value, struct ipoib_devargs *devargs);
	const char *expected;
} known_devargs[] = {
	{"ibdev", parse_ibdev, "a device name such as mlx5_0, a PCI address or a GUID"},
	{"port", parse_port, "a port number from 1 to 254"},
	{"pkey", parse_pkey,
	 "a partition key from 0x0001 to 0x7fff, or from 0x8001 to 0xffff, with its 0x"},
	{"mode", parse_mode, "datagram or connected"},
	{"framing", parse_framing, "ethernet or native"},
	{"datapath", parse_datapath, "auto, mlx5 or verbs"},
	{"mac", parse_mac, "a unicast MAC address such as 02:00:00:00:00:01"},
	{"peer", parse_peer, "a unicast link address of 20 bytes, as 'ip link' prints it"},
	{"max_connections", parse_max_connections,
	 "a number from 1 to " RTE_STR(IPOIB_MAX_CONNECTIONS)},
	{"connection_idle", parse_connection_idle,
	 "seconds, from 1 to " RTE_STR(MAX_CONNECTION_IDLE)},
	{"inline", parse_inline, "bytes, from 0 to 60"},
	{"compact_av", parse_compact_av, "auto, on or off"},
	{"sa_rate", parse_sa_rate,
	 "queries a second, from " RTE_STR(MIN_SA_RATE) " to " RTE_STR(MAX_SA_RATE)},
	{"leave_groups", parse_leave_groups, "on or off"},
};

static int
parse_pair(const struct rte_kvargs *list, const struct rte_kvargs_pair *pair,
	   struct ipoib_devargs *devargs, char *error)
{
	const char *value = pair->value != NULL ? pair->value : "";

	for (const struct devarg *arg = known_devargs; arg < known_devargs + RTE_DIM(known_devargs);
	     arg++) {
		if (strcmp(pair->key, arg->key) != 0)
			continue;
		if (rte_kvargs_count(list, arg->key) > 1)
			snprintf(error, IPOIB_DEVARGS_ERROR_SIZE,
				 "devarg %s is given twice; keep one", arg->key);
		else if (!arg->parse(value, devargs))
			snprintf(error, IPOIB_DEVARGS_ERROR_SIZE,
				 "bad devarg %s='%.80s': expected %s", arg->key, value,
				 arg->expected);
		else
			return 0;
		return -EINVAL;
	}
	snprintf(error, IPOIB_DEVARGS_ERROR_SIZE, "unknown devarg '%.80s'; there are: %s",
		 pair->key, IPOIB_DEVARGS_USAGE);
	return -EINVAL;
}

static const char *
conflict_in(const struct ipoib_devargs *devargs)
{
	if (devargs->has_peer && devargs->framing == IPOIB_FRAMING_NATIVE)
		return "devarg peer needs framing=ethernet; in native framing each packet names "
		       "its peer";
	if (devargs->device.inline_limit != 0 && devargs->device.compact_av == IPOIB_ON)
		return "devargs inline and compact_av=on exclude each other; keep one";
	return NULL;
}

int
ipoib_devargs_parse(const char *text, struct ipoib_devargs *devargs,
		    char error[IPOIB_DEVARGS_ERROR_SIZE])
{
	struct rte_kvargs *list = rte_kvargs_parse(text != NULL ? text : "", NULL);
	int ret = 0;

	*devargs = (struct ipoib_devargs){
		.pkey = 0xffff,
		.framing = IPOIB_FRAMING_ETHERNET,
		.max_connections = DEFAULT_CONNECTIONS,
		.connection_idle = DEFAULT_CONNECTION_IDLE,
		.sa_rate = IPOIB_SA_DEFAULT_RATE,
		.leave_groups = true,
	};
	if (list == NULL) {
		snprintf(error, IPOIB_DEVARGS_ERROR_SIZE,
			 "cannot read the devargs '%.80s': expected KEY=VALUE, with commas between",
			 text);
		return -EINVAL;
	}
	for (unsigned int i = 0; ret == 0 && i < list->count; i++)
		ret = parse_pair(list, &list->pairs[i], devargs, error);
	rte_kvargs_free(list);
	if (ret != 0 || conflict_in(devargs) == NULL)
		return ret;
	rte_strlcpy(error, conflict_in(devargs), IPOIB_DEVARGS_ERROR_SIZE);
	return -EINVAL;
}

static const char *
choice_name(enum ipoib_choice choice, const char *on, const char *off)
{
	if (choice == IPOIB_AUTO)
		return "auto";
	return choice == IPOIB_ON ? on : off;
}

/* Every setting, so that a default which is spelled out makes no difference. */
static void
format(const struct ipoib_devargs *devargs, char text[RTE_PMD_IPOIB_DEVARGS_TEXT_SIZE])
{
	char ibdev[sizeof(devargs->ibdev)];
	char mac[RTE_ETHER_ADDR_FMT_SIZE] = "";
	char peer[RTE_PMD_IPOIB_ADDR_FMT_SIZE] = "";

	ipoib_rdma_name_normalize(devargs->ibdev, ibdev, sizeof(ibdev));
	if (devargs->has_mac)
		rte_ether_format_addr(mac, sizeof(mac), &devargs->mac);
	if (devargs->has_peer)
		rte_pmd_ipoib_addr_format(peer, &devargs->peer);
	snprintf(text, RTE_PMD_IPOIB_DEVARGS_TEXT_SIZE,
		 "ibdev=%s,port=%u,pkey=0x%04x,mode=%s,framing=%s,datapath=%s,mac=%s,peer=%s,"
		 "max_connections=%u,connection_idle=%u,inline=%u,compact_av=%s,sa_rate=%u,"
		 "leave_groups=%s",
		 ibdev, devargs->port, devargs->pkey, ipoib_mode_name(devargs->mode),
		 devargs->framing == IPOIB_FRAMING_NATIVE ? "native" : "ethernet",
		 choice_name(devargs->device.direct, "mlx5", "verbs"), mac, peer,
		 devargs->max_connections, devargs->connection_idle, devargs->device.inline_limit,
		 choice_name(devargs->device.compact_av, "on", "off"), devargs->sa_rate,
		 devargs->leave_groups ? "on" : "off");
}

int
rte_pmd_ipoib_devargs_check(const char *devargs, char text[RTE_PMD_IPOIB_DEVARGS_TEXT_SIZE])
{
	struct ipoib_devargs parsed;
	int ret = ipoib_devargs_parse(devargs, &parsed, text);

	if (ret == 0)
		format(&parsed, text);
	return ret;
}
