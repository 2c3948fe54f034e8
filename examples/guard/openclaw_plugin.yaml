name: guard
version: 1.0.0
description: Refuses or asks about risky shell commands, and keeps access keys out of replies
entry: guard.py

permissions: {}

config_schema:
  type: object
  additionalProperties: false
  properties:
    refuse:
      type: array
      items: { type: string }
      default: [sudo, mkfs, shutdown, reboot]
      description: Programs that `exec` may never run
    ask:
      type: array
      items: { type: string }
      default: [rm, dd, git push]
      description: Programs that need a person's approval
