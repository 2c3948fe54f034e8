"""Calls a tool as an agent would, and lets the hooks see the reply: one_turn.py URL TOOL JSON"""

import json
import sys

from openclaw.client import Client, ClientError

if len(sys.argv) != 4:
    sys.exit("usage: one_turn.py URL TOOL JSON")
url, name, arguments = sys.argv[1:]
host = Client(url)
for tool in host.tools():
    print(f"tool: {tool.name}")

try:
    reply = host.call(name, json.loads(arguments)).text
except ClientError as error:
    reply = f"{error.kind}: {error}"

outcome = host.emit("message_sending", {"content": reply})
if outcome.stopped:
    print(f"withheld: {outcome.reason}")
else:
    print(f"reply: {outcome.result.get('content', reply)}")
