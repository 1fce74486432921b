# One process for each role, on PostgreSQL and Redis, behind nginx. docs/deployment.md says how to start it.
name: taskwake

x-taskwake: &taskwake
  build: ..
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    TASKWAKE_PUBLIC_URL: ${TASKWAKE_PUBLIC_URL:?the https address that people will use}
    TASKWAKE_SECRET_KEY: ${TASKWAKE_SECRET_KEY:?make one with openssl rand -hex 32}
    TASKWAKE_SECRET_KEY_FALLBACK: ${TASKWAKE_SECRET_KEY_FALLBACK:-}
    TASKWAKE_DATABASE_URL: postgresql://taskwake:${POSTGRES_PASSWORD:?make one with openssl rand -hex 16}@postgres/taskwake
    TASKWAKE_REDIS_URL: redis://redis
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *taskwake
    command: serve --host 0.0.0.0 --role web
  ingest:
    <<: *taskwake
    command: serve --host 0.0.0.0 --role ingest
  jobs:
    <<: *taskwake
    command: serve --host 0.0.0.0 --role jobs

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: taskwake
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username taskwake
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", ""]

  proxy:
    image: nginx:stable
    restart: unless-stopped
    ports:
      - "443:443"
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/nginx/tls:ro
    depends_on:
      web: { condition: service_started, restart: true }
      ingest: { condition: service_started, restart: true }

volumes:
  database:
