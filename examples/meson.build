# SPDX-License-Identifier: BSD-3-Clause
# Built here only to keep it under the project's warnings and lint.
executable('ipoib-echo', 'echo.c', dependencies: net_ipoib)
