# SPDX-License-Identifier: BSD-3-Clause
softib_rig = declare_dependency(sources: files('rig.c'), dependencies: [ibverbs, mlx5, softib_step])

executable('softib_peer', 'peer.c', dependencies: [softib_rig, ibumad])
executable('softib_misuse', 'misuse.c', 'rig_rc.c', dependencies: softib_rig)
executable('softib_verbs_cases', 'verbs_cases.c', dependencies: [softib_rig, cmocka])
executable('softib_hfi1_misuse', 'hfi1_misuse.c', dependencies: softib_rig)
foreach name : ['direct_cases', 'hfi1_cases', 'rc_cases', 'srq_cases']
	executable('softib_' + name, name + '.c', 'pair.c', 'rig_rc.c',
		dependencies: [softib_rig, cmocka])
endforeach
executable('softib_removal_cases', 'removal_cases.c', dependencies: [softib_rig, ibumad, cmocka])
executable('softib_umad_cases', 'umad_cases.c', dependencies: [softib_headers, ibumad, cmocka])
executable('softib_sanitized_peer', 'peer.c', dependencies: [softib_rig, ibumad],
	c_args: sanitizers, link_args: sanitizers)
