/* SPDX-License-Identifier: BSD-3-Clause */
#include <infiniband/verbs.h>

#include "fabric/config.h"
#include "support.h"

static struct fabric_config config;
static char error[CONFIG_ERROR_SIZE];

static const char sample[] =
	"[fabric]\nsm = off\nlmc = 2\nreceive_grace_ms = 0\nswitches = 2\nstandby_sm = on\n"
	"[node a]\n"
	"[node b]\ndevice = ibp1s0\nmtu = 1024\nwidth = 12x\nspeed = fdr\n"
	"guid = 0xAB\numad = denied\nmemlock = enforced\ngrh = required\n"
	"[node c]\nlink_layer = ethernet\ncm = kernel\n[node d]\nadapter = none\n"
	"[node e]\nhost = a\nswitch = 2\ncompact_av = on\n";

static bool
parse_bytes(const char *text, size_t size)
{
	FILE *file = fmemopen((void *)text, size, "r");
	bool good = config_read(&config, file, "f.ini", error);

	fclose(file);
	return good;
}

static bool
parse(const char *text)
{
	return parse_bytes(text, strlen(text));
}

CASE(every_setting_is_read)
{
	const struct node_config *plain = &config.nodes[0], *odd = &config.nodes[1];

	assert_true(parse(sample));
	assert_false(config.start_sm);
	assert_int_equal(config.lmc, 2);
	assert_int_equal(config.receive_grace_ms, 0);
	assert_true(config.standby_sm);
	assert_int_equal(config.switch_count, 2);
	assert_int_equal(config.node_count, 5);
	assert_string_equal(plain->device, "mlx5_0");
	assert_int_equal(plain->guid, 0x0002c90300500001);
	assert_int_equal(plain->mtu->value, IBV_MTU_4096);
	assert_false(plain->ethernet->value || plain->umad_denied->value ||
		     plain->limit_locked_memory->value);
	assert_string_equal(odd->device, "ibp1s0");
	assert_int_equal(odd->guid, 0xab);
	assert_int_equal(odd->mtu->value, IBV_MTU_1024);
	assert_int_equal(odd->width->amount, 12);
	assert_int_equal(odd->speed->value, SPEED_FDR);
	assert_true(odd->umad_denied->value && odd->limit_locked_memory->value);
	assert_true(odd->grh_required->value && !plain->grh_required->value);
	assert_true(config.nodes[2].kernel_cm->value && !plain->kernel_cm->value);
	assert_true(config.nodes[2].ethernet->value);
	assert_false(config.nodes[3].adapter->value);
	assert_string_equal(config.nodes[4].host, "a");
	assert_string_equal(config.nodes[4].device, "mlx5_1");
	assert_int_equal(config.nodes[4].switch_number, 2);
	assert_true(config.nodes[4].compact_av->value && !plain->compact_av->value);
}

CASE(a_file_without_nodes_gets_the_default_ones)
{
	assert_true(parse("# nothing\n"));
	assert_true(config.start_sm);
	assert_int_equal(config.node_count, 4);
	assert_string_equal(config.nodes[3].name, "n4");
}

CASE(editors_habits_change_nothing)
{
	assert_true(parse("\xef\xbb\xbf[ Node\ta ] ; first\r\n\tMTU=512 # small\r\n  Speed = "
			  "sdr;slow\r\n\r\n[node b]"));
	assert_int_equal(config.node_count, 2);
	assert_string_equal(config.nodes[0].name, "a");
	assert_int_equal(config.nodes[0].mtu->value, IBV_MTU_512);
	assert_int_equal(config.nodes[0].speed->value, SPEED_SDR);
}

/* All that a file means, on one line. Valid until the next call. */
static const char *
meaning_of(const char *text)
{
	static char line[1024];
	FILE *out = fmemopen(line, sizeof(line), "w");

	if (!parse(text))
		fail_msg("%s", error);
	fprintf(out, "sm=%d standby=%d switches=%u sa_mtu=%u lmc=%u sl=%u grace=%u ",
		config.start_sm, config.standby_sm, config.switch_count, config.sa_mtu, config.lmc,
		config.path_sl, config.receive_grace_ms);
	for (const struct node_config *n = config.nodes; n < config.nodes + config.node_count; n++)
		fprintf(out,
			"[%s] host=%s device=%s switch=%u guid=%jx %s eth=%u mtu=%u lanes=%u/%u "
			"speed=%u/%u denied=%u memlock=%u grh=%u cm=%u compact=%u extended=%u ",
			n->name, n->host, n->device, n->switch_number, (uintmax_t)n->guid,
			n->adapter->name, n->ethernet->value, n->mtu->value, n->width->amount,
			n->width->value, n->speed->amount, n->speed->value, n->umad_denied->value,
			n->limit_locked_memory->value, n->grh_required->value, n->kernel_cm->value,
			n->compact_av->value, n->extended_lid->value);
	fclose(out);
	return line;
}

static void
expect_meanings(const char *const files[][2], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *meaning = meaning_of(files[i][0]);

		if (strstr(meaning, files[i][1]) == NULL)
			fail_msg("expected \"%s\" in \"%s\"", files[i][1], meaning);
	}
}

/* Each key and value of version 0.1.0, and the odd forms that it took. */
CASE(released_files_keep_their_meaning)
{
	static const char *const files[][2] = {
		{"[node a]", "sm=1 standby=0 switches=1 sa_mtu=5 lmc=0 sl=0 grace=200 [a] host=a "
			     "device=mlx5_0 switch=1 guid=2c90300500001 mlx5 eth=0 mtu=5 lanes=4/2 "
			     "speed=250/32 denied=0 memlock=0 grh=0 cm=0 compact=0 extended=0 "},
		{"", "[n4] host=n4 device=mlx5_0 switch=1 guid=2c90300500004 "},
		{"[fabric]\nsm=on\nstandby_sm=off\nsa_mtu=4096",
		 "sm=1 standby=0 switches=1 sa_mtu=5 "},
		{"[FABRIC]\nSM=OFF\nStandby_SM=On\nswitches=8", "sm=0 standby=1 switches=8 "},
		{"[fabric]\nlmc=07\npath_sl=0XF\nreceive_grace_ms=010", "lmc=7 sl=15 grace=10 "},
		{"[fabric]\nsa_mtu=8192\n[node a]\nadapter=hfi1", "sa_mtu=6 "},
		{"[node a]\nadapter=hfi1\n[fabric]\nsa_mtu=10240", "sa_mtu=7 "},
		{"[node a]\nadapter=HFI1\nextended_lid=on", "extended=1 "},
		{"[node a]\nadapter=hfi1\nextended_lid=off", "device=hfi1_0 "},
		{"[node a]\nadapter=none", " none "},
		{"[node a]\nadapter=mlx5\nlink_layer=infiniband\nmtu=4096\nwidth=4x\nspeed=EDR\n"
		 "umad=allowed\nmemlock=ignored\ngrh=optional\ncm=free\ncompact_av=off",
		 "mlx5 eth=0 mtu=5 lanes=4/2 speed=250/32 denied=0 memlock=0 grh=0 cm=0 "
		 "compact=0 "},
		{"[node a]\numad=denied\nmemlock=enforced\ngrh=required\ncm=kernel\ncompact_av=on",
		 "denied=1 memlock=1 grh=1 cm=1 compact=1 "},
		{"[node a]\nlink_layer=Ethernet\nspeed=HDR", "eth=1 mtu=5 lanes=4/2 speed=500/64 "},
		{"[node a]\nmtu=256\nwidth=1X\nspeed=SDR", "mtu=1 lanes=1/1 speed=25/1 "},
		{"[node a]\nmtu=512\nwidth=8x\nspeed=DDR", "mtu=2 lanes=8/4 speed=50/2 "},
		{"[node a]\nmtu=1024\nwidth=12x\nspeed=QDR", "mtu=3 lanes=12/8 speed=100/4 "},
		{"[node a]\nmtu=2048\nspeed=FDR", "mtu=4 lanes=4/2 speed=140/16 "},
		{"[node a]\nguid=NONE\n[node b]\nguid=none",
		 "[b] host=b device=mlx5_0 switch=1 guid=0 "},
		{"[node a]\nguid=0X0000000000000000000aB", "guid=ab "},
		{"[node a]\nguid=0xfffffffffffffffe", "guid=fffffffffffffffe "},
		{"[node 1]\n[node yes]\nhost=1\n[node sm]\nhost=yes", "[sm] host=1 device=mlx5_2 "},
		{"[node a]\n[node A]\ndevice=4K-ib_0", "[A] host=A device=4K-ib_0 "},
		{"[node a]\nswitch=0x2\n[fabric]\nswitches=2", "switch=2 "},
		{"[node a]#\"\xc3\xa9\n  mtu=512;'\n\t\tspeed=sdr\r",
		 "mtu=2 lanes=4/2 speed=25/1 "},
	};

	expect_meanings(files, ARRAY_SIZE(files));
}

CASE(common_spellings_are_understood)
{
	static const char *const files[][2] = {
		{"[node a]\nspeed = \"HDR\" # fast\nmtu = '2048'", "mtu=4 lanes=4/2 speed=500/64 "},
		{"[node \"a\"]\n[node b]\nhost = \"a\"\ndevice = 'ib0'", "[b] host=a device=ib0 "},
		{"[node a]\nspeed = NDR\nwidth = 2x", "lanes=2/16 speed=1000/128 "},
		{"[node a]\nlink_layer = eth\nmtu = 2k\nwidth = 1", "eth=1 mtu=4 lanes=1/1 "},
		{"[fabric]\nsm = no\nstandby_sm = yes", "sm=0 standby=1 "},
		{"[fabric]\nsm = False\nstandby_sm = TRUE", "sm=0 standby=1 "},
		{"[fabric]\nsm = 0\nstandby_sm = 1", "sm=0 standby=1 "},
		{"[node a]\nguid = 0002:c903:00AA:0001", "guid=2c90300aa0001 "},
		{"[node a]\nguid = 00:02:c9:03:00:aa:00:01", "guid=2c90300aa0001 "},
		{"[node a]\nguid = 0002c90300aa0001", "guid=2c90300aa0001 "},
		{"[node cn01.hpc]\n[node b]\nhost = cn01.hpc", "[b] host=cn01.hpc device=mlx5_1 "},
	};

	expect_meanings(files, ARRAY_SIZE(files));
}

CASE(a_mistake_is_named_with_its_line)
{
	static const char *const mistakes[][2] = {
		{"mtu = 2048\n", "f.ini:1: 'mtu' is outside a section"},
		{"\n[switch]\n", "f.ini:2: unknown section [switch]"},
		{"[node]\n", "f.ini:1: unknown section [node]"},
		{"[node a\n", "f.ini:1: expected ']'"},
		{"[node ../a]\n", "f.ini:1: '../a' is no node name"},
		{"[node ..]\n", "f.ini:1: '..' is no node name"},
		{"[node sm1]\n", "f.ini:1: names such as 'sm1' are kept"},
		{"[node a]\n[node a]\n", "f.ini:2: node a is defined twice"},
		{"[fabric]\n[fabric]\n", "f.ini:2: [fabric] appears twice"},
		{"[fabric]\nlmc = 8\n", "f.ini:2: lmc is '8'; expected a number from 0 to 7"},
		{"[fabric]\nlmc = -0\n", "f.ini:2: lmc is '-0'"},
		{"[fabric]\nlmc =\n", "f.ini:2: lmc is ''"},
		{"[fabric]\nsm = maybe\n", "f.ini:2: sm is 'maybe'; expected on or off"},
		{"[fabric]\nmtu = 256\n", "f.ini:2: unknown key 'mtu' in [fabric]"},
		{"[node a]\nmtu\n", "f.ini:2: expected KEY = VALUE"},
		{"[node a]\nmtu = 256\nMTU = 512\n", "f.ini:3: MTU is set twice"},
		{"[node a]\nnuma_node = -2\n", "f.ini:2: numa_node is '-2'; expected a number"},
		{"[node a]\nrate = 100\n", "f.ini:2: unknown key 'rate' for a node"},
		{"[node a]\ndevice = a_name_of_twenty_bytes\n", "is no device name"},
		{"[node a]\nguid = 12\n", "f.ini:2: guid is '12'"},
		{"[node a]\nguid = 0x10000000000000000\n", "f.ini:2: guid is"},
		{"[node a]\nguid = 00:02:c9:50:00:01\n", "f.ini:2: guid is"},
		{"[node a]\nguid = 0002:c9030:050:0001\n", "f.ini:2: guid is"},
		{"[node a]\nguid = 0000:0000:0000:0000\n", "f.ini:2: guid is"},
		{"[node a]\nspeed = \"HDR'\n", "f.ini:2: speed is '\"HDR''"},
		{"[node a]\ngrh = yes\n", "f.ini:2: grh is 'yes'; expected optional or required"},
		{"[node a]\nguid = 0x0202c90300000001\n", "softib's own devices"},
		{"[node a]\nguid = 0x0002c90300500002\n[node b]\n",
		 "nodes a and b have the same GUID"},
		{"[node a]\nhost = b\n[node b]\n", "f.ini:2: host is 'b'"},
		{"[node a]\n[node b]\nhost = a\ndevice = mlx5_0\n", "two devices named mlx5_0"},
		{"[node a]\nswitch = 2\n", "node a is on switch 2, but there are 1"},
		{"[fabric]\nswitches = 0\n", "f.ini:2: switches is '0'; expected a number from 1"},
		{"[node a]\n[node b]\nadapter = hfi1\n", "never share a wire"},
		{"[node a]\nadapter = hfi1\nlink_layer = ethernet\n", "has neither Ethernet"},
		{"[node a]\nextended_lid = on\n", "only Omni-Path has extended LIDs"},
		{"[fabric]\nsa_mtu = 8192\n", "only Omni-Path has an sa_mtu"},
		{"[fabric]\nsm =\xc2\xa0on\n", "has a character that is not ASCII"},
		{"# old line ends\r[node a]\r", "f.ini:1: this is not plain text"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		assert_false(parse(mistakes[i][0]));
		if (strstr(error, mistakes[i][1]) == NULL)
			fail_msg("expected \"%s\" in \"%s\"", mistakes[i][1], error);
	}
}

CASE(the_number_of_nodes_is_limited)
{
	char text[(MAX_NODES + 1) * NAME_SIZE];
	int used = 0;

	for (unsigned int i = 0; i < MAX_NODES; i++)
		used += sprintf(text + used, "[node n%u]\n", i);
	assert_true(parse(text));
	sprintf(text + used, "[node more]\n");
	assert_false(parse(text));
	assert_string_equal(error, "f.ini:33: too many nodes; the limit is 32");
}

CASE(a_damaged_file_is_either_sound_or_refused_with_a_place)
{
	for (unsigned int round = 0; round < 20000; round++) {
		char text[sizeof(sample)];

		memcpy(text, sample, sizeof(sample));
		for (unsigned int changes = 1 + random_below(3); changes > 0; changes--)
			text[random_below(sizeof(text))] =
				random_below(2) ? sample[random_below(sizeof(sample))]
						: (char)random_below(256);
		if (!parse_bytes(text, 1 + random_below(sizeof(text) - 1))) {
			assert_memory_equal(error, "f.ini:", strlen("f.ini:"));
			continue;
		}
		assert_in_range(config.node_count, 1, MAX_NODES);
		for (unsigned int i = 0; i < config.node_count; i++) {
			assert_null(strpbrk(config.nodes[i].name, "/ \"'"));
			assert_null(strpbrk(config.nodes[i].device, "/ \"'"));
			assert_int_not_equal(config.nodes[i].name[0], '.');
			assert_int_not_equal(config.nodes[i].device[0], '.');
		}
	}
}

int
main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(every_setting_is_read),
		cmocka_unit_test(a_file_without_nodes_gets_the_default_ones),
		cmocka_unit_test(editors_habits_change_nothing),
		cmocka_unit_test(released_files_keep_their_meaning),
		cmocka_unit_test(common_spellings_are_understood),
		cmocka_unit_test(a_mistake_is_named_with_its_line),
		cmocka_unit_test(the_number_of_nodes_is_limited),
		cmocka_unit_test(a_damaged_file_is_either_sound_or_refused_with_a_place),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
