/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "check.h"
#include "ipoib_devargs.h"

#define PEER "00:00:00:48:fe:80:00:00:00:00:00:00:02:00:00:00:00:00:0a:01"
#define EVERYTHING                                                                            \
	"ibdev=0000:3b:00.0,port=2,pkey=0x0123,mode=datagram,framing=ethernet,datapath=mlx5," \
	"mac=02:00:00:00:00:AB,peer=" PEER

static char error[IPOIB_DEVARGS_ERROR_SIZE];

static void
defaults(void **state __rte_unused)
{
	struct ipoib_devargs devargs;

	assert_int_equal(ipoib_devargs_parse("", &devargs, error), 0);
	assert_string_equal(devargs.ibdev, "");
	assert_int_equal(devargs.port, 0);
	assert_int_equal(devargs.pkey, 0xffff);
	assert_int_equal(devargs.framing, IPOIB_FRAMING_ETHERNET);
	assert_false(devargs.has_mac || devargs.has_peer);
	assert_int_equal(ipoib_devargs_parse(NULL, &devargs, error), 0);
}

static void
every_key_is_read(void **state __rte_unused)
{
	struct ipoib_devargs devargs;

	assert_int_equal(ipoib_devargs_parse(EVERYTHING, &devargs, error), 0);
	assert_string_equal(devargs.ibdev, "0000:3b:00.0");
	assert_int_equal(devargs.port, 2);
	assert_int_equal(devargs.pkey, 0x8123);
	assert_int_equal(devargs.mac.addr_bytes[5], 0xab);
	assert_int_equal(rte_pmd_ipoib_qpn(devargs.peer.qpn), 0x48);
	assert_int_equal(ipoib_devargs_parse("framing=native,pkey=291", &devargs, error), 0);
	assert_int_equal(devargs.framing, IPOIB_FRAMING_NATIVE);
	assert_int_equal(devargs.pkey, 0x8123);
}

static void
mistakes_are_named_with_what_was_expected(void **state __rte_unused)
{
	static const char *const cases[][2] = {
		{"pkye=1", "unknown devarg 'pkye'; there are: ibdev="},
		{"%s%n=1", "unknown devarg '%s%n'"},
		{"port", "bad devarg port='': expected a port number"},
		{"port=0", "from 1 to 254"},
		{"port=255", "from 1 to 254"},
		{"port=1x", "port='1x'"},
		{"port=-1", "port='-1'"},
		{"port= 1", "port=' 1'"},
		{"port=18446744073709551617", "from 1 to 254"},
		{"pkey=0x8000", "expected a partition key"},
		{"pkey=0x10001", "expected a partition key"},
		{"pkey=0123", "expected a partition key"},
		{"pkey=ffff", "expected a partition key"},
		{"pkey=0x", "expected a partition key"},
		{"pkey=1,pkey=2", "pkey is given twice"},
		{"framing=ether", "expected ethernet or native"},
		{"mode=udp", "expected datagram or connected"},
		{"max_connections=4097", "1 to 4096"},
		{"connection_idle=0", "1 to 86400"},
		{"sa_rate=9", "from 10 to 100000"},
		{"leave_groups=no", "on or off"},
		{"inline=61", "0 to 60"},
		{"inline=1,compact_av=on", "exclude each other"},
		{"compact_av=yes", "auto, on or off"},
		{"datapath=fast", "expected auto"},
		{"ibdev=", "expected a device name"},
		{"ibdev=" PEER PEER, "expected a device name"},
		{"mac=01:00:00:00:00:01", "expected a unicast MAC"},
		{"mac=00:00:00:00:00:00", "expected a unicast MAC"},
		{"mac=02:00:00:00:00", "expected a unicast MAC"},
		{"peer=02:00:00:00:00:01", "link address of 20 bytes"},
		{"framing=native,peer=" PEER, "peer needs framing=ethernet"},
		{"0,1,2,3,4,5,6,7,a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z",
		 "expected KEY=VALUE"},
	};
	struct ipoib_devargs devargs;

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		assert_int_equal(ipoib_devargs_parse(cases[i][0], &devargs, error), -EINVAL);
		if (strstr(error, cases[i][1]) == NULL)
			fail_msg("%s gave: %s", cases[i][0], error);
	}
}

static bool
mean_the_same(const char *a, const char *b)
{
	char first[RTE_PMD_IPOIB_DEVARGS_TEXT_SIZE];
	char second[RTE_PMD_IPOIB_DEVARGS_TEXT_SIZE];

	assert_int_equal(rte_pmd_ipoib_devargs_check(a, first), 0);
	assert_int_equal(rte_pmd_ipoib_devargs_check(b, second), 0);
	return strcmp(first, second) == 0;
}

static void
spellings_compare_equal_and_settings_do_not(void **state __rte_unused)
{
	/* Each row is one setting. */
	static const char *const rows[][2] = {
		{"", "pkey=0x7fff,mode=DATAGRAM,framing=Ethernet,datapath=Auto,inline=0"},
		{"pkey=0x8001", "pkey=1"},
		{"pkey=8001", "pkey=0X1F41"},
		{"mode=Connected,port=2", "port=0x2,mode=connected"},
		{"port=2", "port=2,max_connections=512"},
		{"ibdev=0002:C903:000a:0001", "ibdev=0x0002c903000a0001"},
		{"ibdev=3B:00.0", "ibdev=0000:3b:00.0"},
		{"ibdev=mlx5_0", "ibdev=mlx5_0,compact_av=AUTO"},
		{"framing=Native", "framing=native"},
		{"datapath=MLX5", "datapath=mlx5"},
		{"datapath=Verbs", "datapath=verbs"},
		{"compact_av=On", "compact_av=on"},
		{"mac=02:00:00:00:00:AB", "mac=02:00:00:00:00:ab"},
		{"peer=" PEER, "framing=ethernet,peer=" PEER},
		{"max_connections=16", "max_connections=0x10"},
		{"connection_idle=16", "connection_idle=0x10"},
		{"sa_rate=16", "sa_rate=0x10,leave_groups=ON"},
		{"leave_groups=Off", "leave_groups=off,sa_rate=2000"},
		{"inline=16", "inline=0x10"},
	};

	for (size_t i = 0; i < RTE_DIM(rows); i++)
		for (size_t j = 0; j < RTE_DIM(rows); j++)
			if (mean_the_same(rows[i][0], rows[j][1]) != (i == j))
				fail_msg("'%s' against '%s'", rows[i][0], rows[j][1]);
	assert_int_equal(rte_pmd_ipoib_devargs_check("mode=conected", error), -EINVAL);
	assert_string_equal(error, "bad devarg mode='conected': expected datagram or connected");
}

static void
damaged_text_gives_sane_values_or_a_message(void **state __rte_unused)
{
	uint64_t seed = 4;
	int refused = 0;

	for (int round = 0; round < 30000; round++) {
		char *text = exact_copy(EVERYTHING, sizeof(EVERYTHING));
		struct ipoib_devargs devargs;

		damage(&seed, text, sizeof(EVERYTHING) - 1);
		error[0] = '\0';
		if (ipoib_devargs_parse(text, &devargs, error) == 0) {
			assert_in_range(devargs.pkey, 0x8001, 0xffff);
			assert_true(!devargs.has_peer || ipoib_addr_is_unicast(&devargs.peer));
		} else {
			assert_non_null(strstr(error, "devarg"));
			refused++;
		}
		free(text);
	}
	assert_in_range(refused, 15000, 25000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults),
		cmocka_unit_test(every_key_is_read),
		cmocka_unit_test(mistakes_are_named_with_what_was_expected),
		cmocka_unit_test(spellings_compare_equal_and_settings_do_not),
		cmocka_unit_test(damaged_text_gives_sane_values_or_a_message),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
