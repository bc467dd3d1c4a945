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

CASE(a_mistake_is_named_with_its_line)
{
	static const char *const mistakes[][2] = {
		{"mtu = 2048\n", "f.ini:1: 'mtu' is outside a section"},
		{"\n[switch]\n", "f.ini:2: unknown section [switch]"},
		{"[node]\n", "f.ini:1: unknown section [node]"},
		{"[node a\n", "f.ini:1: expected ']'"},
		{"[node ../a]\n", "f.ini:1: '../a' is no node name"},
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
		{"[node a]\nrate = 100\n", "f.ini:2: unknown key 'rate' for a node"},
		{"[node a]\ndevice = a_name_of_twenty_bytes\n", "is no device name"},
		{"[node a]\nguid = 12\n", "f.ini:2: guid is '12'"},
		{"[node a]\nguid = 0x10000000000000000\n", "f.ini:2: guid is"},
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
			assert_null(strpbrk(config.nodes[i].name, "/. "));
			assert_null(strpbrk(config.nodes[i].device, "/. "));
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
		cmocka_unit_test(a_mistake_is_named_with_its_line),
		cmocka_unit_test(the_number_of_nodes_is_limited),
		cmocka_unit_test(a_damaged_file_is_either_sound_or_refused_with_a_place),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
