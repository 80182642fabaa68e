# Apache Kafka, Redis and crowdstream on one machine, with every port on loopback:
#
#   echo "CROWDSTREAM_TOKEN=$(openssl rand -hex 16)" > .env
#   docker compose up --build
name: crowdstream

services:
  kafka:
    image: ${KAFKA_IMAGE:-apache/kafka:4.4.0}
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:9094,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic made by a producer's first record would have one partition and no compaction.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: ["CMD", "bash", "-c", "</dev/tcp/127.0.0.1/9092"]
      interval: 2s
      retries: 60

  redis:
    image: ${REDIS_IMAGE:-redis:7}
    restart: unless-stopped
    command: >-
      redis-server --appendonly yes --rdbcompression no --auto-aof-rewrite-percentage 300
      --maxmemory-policy noeviction --protected-mode no
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      # With -e, the LOADING error of a Redis that is still reading its log counts as a failure.
      test: ["CMD", "redis-cli", "-e", "dbsize"]
      interval: 2s
      retries: 60

  crowdstream:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    environment:
      CROWDSTREAM_BROKERS: kafka:9094
      CROWDSTREAM_REDIS: redis://redis:6379
      CROWDSTREAM_TOKEN: ${CROWDSTREAM_TOKEN:?choose a token for the HTTP API, as the top of docker-compose.yml shows}
    depends_on:
      kafka: { condition: service_healthy }
      redis: { condition: service_healthy }

volumes:
  kafka:
  redis:
