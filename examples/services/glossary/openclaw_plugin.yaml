name: glossary
version: 1.0.0
description: Keeps a team's terms, as a service for other plugins
entry: glossary.py

permissions: {}

requires:
  - { service: text.similarity, version: "^1" }
