#!/bin/sh
# A whole plugin with no SDK; docs/protocol.md describes what it speaks.
set -eu

tools='[{"name":"roll_die","description":"Roll a fair die.","inputSchema":{"type":"object",'
tools=$tools'"properties":{"sides":{"type":"integer","minimum":2,"maximum":1000,"default":6}},'
tools=$tools'"additionalProperties":false}}]'

answer() {
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1" >&4
}

# The host has checked the arguments against the schema, so a pattern is enough to read them.
roll() {
  sides=$(printf '%s\n' "$line" | sed -n 's/.*"sides"[[:space:]]*:[[:space:]]*\([0-9.eE+-]*\).*/\1/p')
  od -An -N4 -tu4 /dev/urandom | LC_ALL=C awk -v sides="${sides:-6}" '{ print $1 % sides + 1 }'
}

# The loop, and with it the plugin, ends when the host closes descriptor 3.
while IFS= read -r line <&3; do
  request=${line#'{"jsonrpc":"2.0","id":'}
  [ "$request" != "$line" ] || continue # A notification needs no answer.
  id=${request%%,*}
  method=${request#*'"method":"'}
  case ${method%%'"'*} in
    initialize) answer '"result":{"protocolVersion":1}' ;;
    configure) answer "\"result\":{\"tools\":$tools}" ;;
    activate | deactivate | ping) answer '"result":null' ;;
    tools/call) answer "\"result\":$(exec 3<&- 4>&- && roll)" ;;
    *) answer '"error":{"code":-32601,"message":"unknown method"}' ;;
  esac
done
