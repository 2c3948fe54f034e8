name: dice
version: 1.0.0
description: Fair dice, in POSIX sh with no SDK
command: [sh, plugin.sh]

permissions: {}
