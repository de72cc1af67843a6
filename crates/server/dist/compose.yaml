# A primary and a replica. Set REDKITE_PASSWORD, and load the image that `cargo xtask dist` builds.
x-server: &server
  image: redkite:0.1.0
  restart: unless-stopped
  read_only: true
  # Stopping waits for the replica, and saves.
  stop_grace_period: 5m

services:
  primary:
    <<: *server
    command: [--appendonly, "yes", --requirepass, "${REDKITE_PASSWORD:?}"]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["primary:/data"]

  replica:
    <<: *server
    command:
      - --appendonly
      - "yes"
      - --requirepass
      - ${REDKITE_PASSWORD:?}
      - --masterauth
      - ${REDKITE_PASSWORD:?}
      - --replicaof
      - primary
      - "6379"
    depends_on:
      primary: { condition: service_healthy }
    volumes: ["replica:/data"]

volumes:
  primary:
  replica:
