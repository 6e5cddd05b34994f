# A server with PostgreSQL, whose boxes are containers of the same engine.
#
#   docker build -f deploy/Dockerfile -t deskbox-server target/release
#   printf '%s=%s\n' DESKBOX_TOKEN $(openssl rand -hex 32) POSTGRES_PASSWORD $(openssl rand -hex 32) > deploy/.env
#   docker compose -f deploy/compose.server.yaml up -d
#
# Frames, videos and profiles stay on its volume, unless DESKBOX_OBJECTS names a bucket.

name: deskbox-server

services:
  server:
    image: ${DESKBOX_SERVER_IMAGE:-deskbox-server:latest}
    pull_policy: never
    restart: unless-stopped
    # Whoever may use the engine's socket is root on its host anyway.
    user: root
    cap_drop: [ALL]
    cap_add: [DAC_OVERRIDE]
    ports: ["127.0.0.1:7000:7000"]
    environment:
      DESKBOX_TOKEN: ${DESKBOX_TOKEN:?set it to the secret that callers must send}
      DESKBOX_DATABASE: postgres://deskbox:${POSTGRES_PASSWORD:?set it to a secret of letters and digits}@database/deskbox
      DESKBOX_OBJECTS:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_REGION:
      AWS_ENDPOINT_URL:
    volumes:
      - state:/var/lib/deskbox
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    depends_on:
      database:
        condition: service_healthy

  database:
    image: ${POSTGRES_IMAGE:-postgres:18}
    restart: unless-stopped
    environment:
      POSTGRES_USER: deskbox
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=localhost, --username=deskbox]
      interval: 2s
      retries: 30

volumes:
  state:
  database:
