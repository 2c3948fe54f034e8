server:
  # Plugins offer tools, so the host has no resources, prompts or completion of their arguments.
  - completion-complete
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - resources-subscribe
  - resources-unsubscribe
  # A plugin's log goes to its file, and not to the client.
  - logging-set-level
  - tools-call-with-logging
  # A tool cannot ask the client for anything.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
