name: "my-plugin"
version: 0.1.0
description: Greets people
entry: ENTRY

# Ask for what the plugin needs, such as `network: true` or `read: [~/notes]`.
permissions: {}

config_schema:
  type: object
  properties:
    greeting: { type: string, default: Hello }
