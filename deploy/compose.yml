# UNTESTED: this file has never been run, and neither has ScyllaDB. Only cluster.yaml is checked.
#
# Three serving nodes and two writers, on one Kafka and one ScyllaDB, for a trial on one machine:
#
#   MANX_KEY=SECRET docker compose -f deploy/compose.yml up
#   docker compose -f deploy/compose.yml port serve 7700
name: manx

x-manx: &manx
  build: ..
  image: manx
  environment:
    MANX_KEY: ${MANX_KEY:?set MANX_KEY to a secret}
  volumes: ["./cluster.yaml:/etc/manx/manx.yaml:ro"]
  depends_on: [kafka, scylla]
  restart: unless-stopped

services:
  serve:
    <<: *manx
    command: [--roles, serve]
    ports: ["127.0.0.1::7700"]
    deploy: {replicas: 3}

  writer:
    <<: *manx
    command: [--roles, writer]
    deploy: {replicas: 2}

  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]

  scylla:
    image: scylladb/scylla:6.2
    # Manx needs lightweight transactions, which this version's tablets lack.
    command: [--smp, "1", --memory, 2G, --overprovisioned, "1", --enable-tablets, "false"]
    volumes: ["scylla:/var/lib/scylla"]

volumes:
  kafka:
  scylla:
