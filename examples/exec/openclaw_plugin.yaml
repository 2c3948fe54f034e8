name: exec
version: 1.0.0
description: A shell for the agent, inside this plugin's sandbox
entry: shell:Shell

# It starts with no network and none of your files. `openclaw plugin grant exec write=PATH` adds a folder.
permissions: {}

config_schema:
  type: object
  additionalProperties: false
  properties:
    folder:
      type: string
      description: Where commands start; the plugin's data folder by default
    timeout:
      type: number
      exclusiveMinimum: 0
      default: 60
      description: Seconds after which a command is killed
