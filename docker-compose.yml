# A production layout on one machine. docs/deployment.md explains it.
#
#   deploy/docker-setup.sh ca.example.com
#   docker compose run --rm --build init
#   docker compose up --detach
#   docker compose exec -T signer hashroot backup - > ca.backup

name: hashroot

x-database: &database
  HASHROOT_DATABASE_URL: postgresql://hashroot:${POSTGRES_PASSWORD:?run deploy/docker-setup.sh}@postgres:5432/hashroot

x-addresses: &addresses
  HASHROOT_PUBLIC_URL: ${HASHROOT_PUBLIC_URL:?run deploy/docker-setup.sh}
  HASHROOT_PUBLIC_HTTP_URL: ${HASHROOT_PUBLIC_HTTP_URL:?run deploy/docker-setup.sh}

x-broker: &broker
  HASHROOT_BROKER_URL: redis://:${REDIS_PASSWORD:?run deploy/docker-setup.sh}@redis:6379/0

x-signer-socket: &signer-socket
  HASHROOT_SIGNER_SOCKET: /var/lib/hashroot/run/signer.sock

x-passphrase: &passphrase
  HASHROOT_PASSPHRASE_FILE: /run/secrets/passphrase

# Nothing is archived until settings.env gives an age.
x-archives: &archives
  HASHROOT_RETENTION__DIRECTORY: /var/lib/hashroot/archives

# Any further HASHROOT_ settings, for the API and the workers.
x-settings: &settings
  - path: settings.env
    required: false

x-hashroot: &hashroot
  image: hashroot:local
  pull_policy: never
  entrypoint: [hashroot]
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [inside]
  depends_on:
    postgres: {condition: service_healthy}

x-checks: &checks
  interval: 15s
  timeout: 15s
  retries: 3
  start_period: 60s

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: hashroot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/docker-setup.sh}
    # Each Hashroot process may open 18 connections.
    command: [postgres, -c, max_connections=300]
    volumes: ["database:/var/lib/postgresql"]
    networks: [inside]
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hashroot]

  redis:
    image: redis:8
    restart: unless-stopped
    # It saves nothing: the database holds the work.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run deploy/docker-setup.sh}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/docker-setup.sh}
    networks: [inside]
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  init:
    <<: *hashroot
    build: .
    pull_policy: build
    profiles: [setup]
    entrypoint: [hashroot, init]
    command: []
    restart: "no"
    read_only: false
    environment:
      <<: [*database, *addresses, *passphrase]
    secrets: [passphrase]
    volumes:
      - ca_keys:/var/lib/hashroot/ca_keys
      - https:/var/lib/hashroot/data

  signer:
    <<: *hashroot
    command: [signer]
    environment:
      <<: [*database, *addresses, *signer-socket, *passphrase]
    secrets: [passphrase]
    volumes:
      - ca_keys:/var/lib/hashroot/ca_keys
      - socket:/var/lib/hashroot/run
    healthcheck:
      <<: *checks
      test: [CMD, hashroot, health, --signer]

  api:
    <<: *hashroot
    command: [serve, --host, 0.0.0.0, --port, "8443", --http-port, "8080", --workers, "${WEB_PROCESSES:-2}", --no-jobs]
    env_file: *settings
    environment:
      <<: [*database, *addresses, *broker, *signer-socket, *archives]
    volumes:
      - socket:/var/lib/hashroot/run:ro
      - https:/var/lib/hashroot/data
    networks: [inside, outside]
    ports: ["8443:8443", "8080:8080"]
    depends_on:
      postgres: {condition: service_healthy}
      signer: {condition: service_started}
    healthcheck:
      <<: *checks
      test: [CMD, hashroot, health, --url, "https://127.0.0.1:8443"]

  worker:
    <<: *hashroot
    command: [worker, --heartbeat-file, /tmp/heartbeat]
    env_file: *settings
    environment:
      <<: [*database, *addresses, *broker, *signer-socket, *archives]
      HASHROOT_WEBHOOK_SECRET_FILE: /run/secrets/webhook
    secrets: [webhook]
    volumes:
      - socket:/var/lib/hashroot/run:ro
      - archives:/var/lib/hashroot/archives
    networks: [inside, outside]
    depends_on: &database-and-broker
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck: &heartbeat
      <<: *checks
      test: [CMD, hashroot, health, --heartbeat-file, /tmp/heartbeat]

  scheduler:
    <<: *hashroot
    command: [scheduler, --heartbeat-file, /tmp/heartbeat]
    environment:
      <<: [*database, *broker]
    depends_on: *database-and-broker
    healthcheck: *heartbeat

networks:
  inside: {internal: true}
  outside: {}

volumes:
  archives:
  ca_keys:
  database:
  https:
  socket:

secrets:
  passphrase: {file: ./secrets/docker/passphrase}
  webhook: {file: ./secrets/docker/webhook}
