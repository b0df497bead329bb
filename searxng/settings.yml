use_default_settings: true
search:
  formats: [html, json]
server:
  # The limiter turns programs away. The port is published on loopback only.
  limiter: false
