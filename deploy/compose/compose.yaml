# Gatehouse on a Postgres store, behind Caddy. docs/deploy.md has the steps.
name: gatehouse

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]

services:
  gatehouse:
    <<: *service
    image: gatehouse
    pull_policy: build
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
      args:
        VERSION: ${VERSION:-dev}
    environment:
      GATEHOUSE_DB: postgres://gatehouse:${STORE_PASSWORD:?set it in .env to the output of openssl rand -hex 32}@postgres/gatehouse?sslmode=disable
      GATEHOUSE_SECRET_KEY: ${GATEHOUSE_SECRET_KEY:?set it in .env to the output of openssl rand -hex 32}
      GATEHOUSE_PUBLIC_URL: https://${DOMAIN:?set it in .env to the public host name}
      GATEHOUSE_TRUSTED_PROXIES: &caddy-address 172.30.80.2
    env_file:
      # Sets GATEHOUSE_REFRESH_GRACE=2m. It is a file so that gatehouse.env can override it.
      - path: defaults.env
      - path: gatehouse.env
        required: false
    volumes: ["./config:/etc/gatehouse:ro"]
    networks: [edge, store, metrics]
    depends_on:
      postgres: {condition: service_healthy}
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    # The gateway aims to stay under 512 MiB. The rest is for /tmp and servers on stdio.
    mem_limit: 1g
    # Reaps the processes that a server on stdio leaves behind.
    init: true
    # Outlasts the shutdown. Docker's default kills after 10 seconds.
    stop_grace_period: 90s

  postgres:
    <<: *service
    image: postgres:15-bookworm
    environment:
      POSTGRES_USER: gatehouse
      POSTGRES_PASSWORD: ${STORE_PASSWORD:?set it in .env to the output of openssl rand -hex 32}
    volumes: ["store:/var/lib/postgresql/data"]
    networks: [store]
    healthcheck:
      # Over TCP, as the image's set-up runs a temporary server on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gatehouse]
      interval: 5s
      start_period: 60s

  caddy:
    <<: *service
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN:?set it in .env to the public host name}
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    networks:
      edge: {ipv4_address: *caddy-address}
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    stop_grace_period: 90s

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    # Prometheus has no sign-in, so it stays on loopback.
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["../prometheus:/etc/prometheus:ro", "metrics:/prometheus"]
    networks: [metrics]
    cap_drop: [ALL]

networks:
  edge:
    ipam:
      # ip_range keeps Caddy's address from being handed to another container.
      config: [{subnet: 172.30.80.0/24, ip_range: 172.30.80.128/25}]
  store: {internal: true}
  metrics: {}

volumes:
  store: {}
  certificates: {}
  metrics: {}
