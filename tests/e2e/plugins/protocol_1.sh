# Frozen: a plugin as protocol 1 allowed it to be written. Every later host must run it as it stands.
while IFS= read -r line <&3; do
  id=${line#*'"id":'}
  case $line in
    *'"method":"initialize"'*) result='{"protocolVersion":1}' ;;
    *'"method":"configure"'*)
      result='{"tools":[{"name":"old"},{"name":"secret"}],"hooks":[{"id":"g","event":"before_tool_call"}]}' ;;
    *'"method":"hooks/call"'*'"toolName":"secret"'*) result='{"block":true,"blockReason":"not that"}' ;;
    *'"method":"tools/call"'*) result='"still here"' ;;
    '{"jsonrpc":"2.0","id":'*) result=null ;;
    *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%,*}" "$result" >&4
done
