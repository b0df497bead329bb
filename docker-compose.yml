name: research-engine

# Each comes from the shell or from .env. Those that name a path or a port of the host are left out.
x-settings: &settings
  LLM_MODEL:
  LLM_API_KEY:
  LLM_TEMPERATURE:
  LLM_MAX_TOKENS:
  LLM_CONTEXT:
  LLM_IDLE_TIMEOUT:
  KEEP_MODEL_SECONDS:
  MODEL_FILE:
  MODEL:
  RESEARCH_RANKER:
  RESEARCH_CHECKER:
  RESEARCH_MULTILINGUAL:
  RESEARCH_MULTILINGUAL_CHECKER:
  RESEARCH_EMBEDDER:
  EMBED_BASE_URL:
  MAX_CHUNK_TOKENS:
  SEMANTIC_BOUNDARY_THRESHOLD:
  QDRANT_URL:
  QDRANT_API_KEY:
  RESEARCH_PERSIST_MEMORY:
  READER_TIMEOUT:
  READER_MEMORY_MB:
  SEARCH_PAUSE:
  RESEARCH_CONTACT:
  WATCH_LIBRARY:
  FILE_PASSWORD:
  OCR_LANGUAGES:
  PAGE_CACHE_HOURS:
  PAGE_CACHE_MB:
  RESEARCH_MODE:
  MAX_ITERATIONS:
  AGENT_THINKING:
  RESEARCH_SEARCH:
  HTTP_TIMEOUT:
  FETCH_ALLOW_HOSTS:
  RESEARCH_MAX_URLS:
  READ_URL_MAX_CHARS:
  RESEARCH_EVIDENCE_TOKENS:
  RESEARCH_ALLOW_UNVERIFIED:
  RESEARCH_CHAT_GUARD:
  JUDGE_BASE_URL:
  JUDGE_MODEL:
  JUDGE_API_KEY:
  RESEARCH_TOKEN:
  ALLOWED_ORIGINS:
  UPLOAD_LIMIT_MB:
  QUEUE_LIMIT:
  CONCURRENT_RUNS:

services:
  app:
    build: .
    init: true
    ports:
      - "127.0.0.1:8800:8800"
    environment:
      <<: *settings
      # Unset, the app serves the model itself. The host's LLM_BASE_URL would name the container's loopback.
      LLM_BASE_URL: ${DOCKER_LLM_URL:-}
      SEARXNG_URL: http://searxng:8080
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - data:/data
      - ${DOCKER_MODELS_DIR:-models}:/models
    depends_on: [searxng]
    restart: unless-stopped

  # Keeps the model loaded. Set DOCKER_LLM_URL=http://127.0.0.1:8081/v1 with it.
  model:
    profiles: [model]
    build: .
    init: true
    command: [research, models, serve]
    network_mode: service:app  # it listens on the app's loopback alone
    environment: *settings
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
