name: similarity
version: 1.0.0
description: Ranks texts by likeness, as a service for other plugins

permissions: {}
