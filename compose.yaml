# `docker compose up` runs the demo batch on the phones. The dashboard prints the address that shows it.
# See docs/docker.md.
name: simlab

x-sealed: &sealed
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  phone:
    <<: *sealed
    build:
      context: .
      dockerfile: lab/devices/docker/phone.Dockerfile
      target: ${PHONE_TARGET:-phone}  # web-phone adds Chromium.
      args: [BASE_IMAGE]
    command: [--host=0.0.0.0, --port=8101]
    scale: 2
    restart: on-failure
    mem_limit: 1536m
    pids_limit: 512
    networks: [phones]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8101))"]
      interval: 3s
      timeout: 10s
      start_period: 60s

  lab:
    <<: *sealed
    image: ${COMPOSE_PROJECT_NAME}-dashboard  # The same image, built once.
    pull_policy: never
    command: [simlab, demo, --on, "compose:phone"]
    depends_on:
      phone: {condition: service_healthy}
      dashboard: {condition: service_started}
    healthcheck: {disable: true}
    networks: [phones, outside]
    volumes: ["store:/data", "home:/home/simlab"]

  dashboard:
    <<: *sealed
    build:
      context: .
      args: [BASE_IMAGE, EXTRAS]
    ports: ["127.0.0.1:${SIMLAB_PORT:-8760}:8760"]
    restart: on-failure
    networks: [viewing]
    volumes: ["store:/data", "token:/home/simlab"]

networks:
  phones: {internal: true}
  outside:  # For the servers that a task's scope declares, models, and a Mac's simulators.
  viewing:  # No other service can reach the dashboard.

volumes:
  store:
  home:  # The redaction key.
  token:  # The dashboard's.
