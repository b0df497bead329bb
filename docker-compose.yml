name: research-engine

services:
  searxng:
    image: docker.io/searxng/searxng
    ports:
      - "127.0.0.1:8888:8080"
    volumes:
      - ./searxng/settings.yml:/etc/searxng/settings.yml:ro
    environment:
      SEARXNG_SECRET: ${SEARXNG_SECRET:?set it to something random, or use scripts/start-searxng.sh}
      FORCE_OWNERSHIP: "false"
    restart: unless-stopped
