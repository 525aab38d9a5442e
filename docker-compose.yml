# CiteSift for an institution. See docs/deployment.md.
name: citesift

x-citesift: &citesift
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - data:/data # the workers read what the site has stored
  environment:
    DATABASE_URL: postgres://citesift@postgres:5432/citesift
    PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?copy .env.example to .env, and set the passwords}
    REDIS_URL: redis://redis:6379/0
    REDIS_PASSWORD: &redis-password ${REDIS_PASSWORD:?copy .env.example to .env, and set the passwords}
    CITESIFT_URL: ${CITESIFT_URL:-http://localhost:${CITESIFT_PORT:-8000}}
    # Docker hides the proxy's address, and the port is open only to this machine.
    CITESIFT_PROXY: "*"
    CITESIFT_HSTS: ${CITESIFT_HSTS:-host}
    CITESIFT_REVIEW_QUOTA_MB: ${CITESIFT_REVIEW_QUOTA_MB:-}
    CITESIFT_TIME_ZONE: ${CITESIFT_TIME_ZONE:-UTC}
    EMAIL_URL: ${EMAIL_URL:-}
    CITESIFT_FROM_EMAIL: ${CITESIFT_FROM_EMAIL:-}
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-checks: &checks
  interval: 30s
  timeout: 20s
  start_period: 1m

services:
  migrate:
    <<: *citesift
    command: [citesift, migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  site:
    <<: *citesift
    command: [citesift, serve, --host, 0.0.0.0, --port, "8000", --no-browser]
    ports: ["127.0.0.1:${CITESIFT_PORT:-8000}:8000"]
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:8000/healthz")

  worker:
    <<: *citesift
    command: [citesift, worker, ranking, imports]
    healthcheck:
      <<: *checks
      test: [CMD, citesift, health, ranking, imports]

  benchmarks:
    <<: *citesift
    command: [citesift, worker, benchmarks]
    cpu_shares: 128 # of the usual 1024, since a process's niceness counts only within its container
    healthcheck:
      <<: *checks
      test: [CMD, citesift, health, benchmarks]

  sweeper:
    <<: *citesift
    command: [citesift, sweeper]
    healthcheck:
      <<: *checks
      test: [CMD, citesift, health, sweeper]

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: citesift
      POSTGRES_DB: citesift
      POSTGRES_PASSWORD: *postgres-password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that runs during the first start listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, citesift]
      interval: 5s
      start_period: 1m

  # It only carries wake-up calls, so it stores nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --port, "6379", --save, "", --requirepass, *redis-password]
    environment:
      REDISCLI_AUTH: *redis-password
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

volumes:
  data:
  database:
