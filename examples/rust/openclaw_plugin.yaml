name: clock
version: 1.0.0
description: The time in any zone, and date arithmetic that knows daylight saving

permissions: {}

config_schema:
  type: object
  additionalProperties: false
  properties:
    zone:
      type: string
      description: The IANA time zone of times that name none; by default, the machine's
