# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'burst.c',
	'capture.c',
	'dhcp_relay.c',
	'fair_limiter.c',
	'forward.c',
	'fragment.c',
	'host_path.c',
	'host_queues.c',
	'icmp.c',
	'idle.c',
	'input.c',
	'input_ipv4.c',
	'input_ipv6.c',
	'next_hop.c',
	'output.c',
	'reassembly.c',
	'relay.c',
	'transmit.c',
	'vlan.c',
	'worker.c',
)
if host_machine.cpu_family() == 'x86_64'
	fwd_core_sources += files('burst_avx2.c')
endif
