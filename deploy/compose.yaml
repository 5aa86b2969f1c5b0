# Two of each process, on a PostgreSQL and a Temporal that you run. Settings and keys go in .env beside this file.
name: changeover

x-process: &process
  image: changeover
  env_file: .env
  init: true
  read_only: true
  cap_drop: [ALL]

x-server: &server
  <<: *process
  # The migrate service builds it.
  pull_policy: never
  restart: unless-stopped
  # Longer than the drain and the grace together.
  stop_grace_period: 60s
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:4402/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 10s
    timeout: 5s
    start_period: 30s

# It does not wait for migrate, since it must start while the database is away.
x-gateway: &gateway
  <<: *server
  command: gateway --host 0.0.0.0 --monitor-port 4402 --data /data

services:
  migrate:
    <<: *process
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: migrate
    # Run it by hand: it prints the first admin token, which should not land in a log.
    profiles: [setup]

  api:
    <<: *server
    command: serve --host 0.0.0.0 --monitor-port 4402
    deploy: { replicas: 2 }
    ports: ["127.0.0.1:4410-4411:4400"]

  worker:
    <<: *server
    command: worker --host 0.0.0.0 --monitor-port 4402
    # The later file wins, so that evals need not use up the quota of the app's key.
    env_file: [.env, worker.env]
    deploy: { replicas: 2 }

  # Not replicas, since each keeps its routes and its spool in a volume of its own.
  gateway-1:
    <<: *gateway
    ports: ["127.0.0.1:4420:4401"]
    volumes: ["gateway-1:/data"]

  gateway-2:
    <<: *gateway
    ports: ["127.0.0.1:4421:4401"]
    volumes: ["gateway-2:/data"]

volumes:
  gateway-1:
  gateway-2:
