http:
  # The names that clients use for the load balancer.
  allowedHosts: [tools.example.com, openclaw]
