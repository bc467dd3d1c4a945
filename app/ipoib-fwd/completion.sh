# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Bash completion for ipoib-fwd. Whatever is not an option completes as a file.
complete -o default -W '--config --check --strict --socket --help --version' ipoib-fwd
