name: research-engine

services:
  app:
    build: .
    init: true
    ports:
      - "127.0.0.1:8800:8800"
    environment:
      # On the host by default. With `--profile model`, set DOCKER_LLM_URL=http://127.0.0.1:8081/v1.
      LLM_BASE_URL: ${DOCKER_LLM_URL:-http://host.docker.internal:8081/v1}
      LLM_MODEL: ${LLM_MODEL:-}
      LLM_API_KEY: ${LLM_API_KEY:-}
      SEARXNG_URL: http://searxng:8080
      RESEARCH_TOKEN: ${RESEARCH_TOKEN:-}
      ALLOWED_ORIGINS: ${ALLOWED_ORIGINS:-}
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - data:/data
      - ${DOCKER_MODELS_DIR:-models}:/models
    depends_on: [searxng]
    restart: unless-stopped

  model:
    profiles: [model]
    build: .
    init: true
    command: [research, models, serve]
    network_mode: service:app  # it listens on the app's loopback alone
    environment:
      MODEL: ${MODEL:-default}
      LLM_API_KEY: ${LLM_API_KEY:-}
    volumes:
      - ${DOCKER_MODELS_DIR:-models}:/models
    restart: unless-stopped

  searxng:
    image: searxng/searxng
    # A fresh secret at each start, so that `docker compose up` needs no setup.
    entrypoint:
      - sh
      - -c
      - SEARXNG_SECRET=$$(cat /proc/sys/kernel/random/uuid) exec /usr/local/searxng/entrypoint.sh
    ports:
      - "127.0.0.1:8888:8080"
    volumes:
      - ./searxng/settings.yml:/etc/searxng/settings.yml:ro
    environment:
      FORCE_OWNERSHIP: "false"
    restart: unless-stopped

volumes:
  data:
  models:
