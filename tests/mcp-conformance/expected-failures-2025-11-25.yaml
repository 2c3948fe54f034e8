server:
  # The host does not complete arguments, or watch a resource.
  - completion-complete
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
