name: text
version: 1.0.0
description: Exact diffs and regular-expression searches, which models get wrong by eye

permissions: {}

config_schema:
  type: object
  additionalProperties: false
  properties:
    max_matches:
      type: integer
      minimum: 1
      default: 200
      description: How many matches a search returns at most
