name: notes
version: 1.0.0
description: Notes that an agent can keep and search across conversations
entry: notes:Notes

permissions: {}

config_schema:
  type: object
  additionalProperties: false
  properties:
    max_results:
      type: integer
      minimum: 1
      default: 10
      description: How many notes a search returns at most
