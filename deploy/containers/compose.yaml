# One of everything, for a trial: nothing is replicated, and only the API has credentials.
#
#   export TOKEN=$(openssl rand -hex 32)
#   export TOKEN_SHA256=$(printf %s "$TOKEN" | sha256sum | cut -c1-64)
#   docker compose -f deploy/containers/compose.yaml up --build -d
#   docker compose -f deploy/containers/compose.yaml exec run \
#     sh -c 'opfeed generate --operations 20000 | opfeed publish'
#
# Then open http://127.0.0.1:8080/?org=org-2 and give it the token.
name: opfeed

x-opfeed: &opfeed
  build:
    context: ../..
    dockerfile: deploy/containers/Dockerfile
  read_only: true
  cap_drop: [ALL]
  restart: on-failure
  environment:
    OPFEED_KAFKA_BROKERS: kafka:9092
    OPFEED_REDIS_URL: redis://redis
    OPFEED_ELASTIC_URL: http://elasticsearch:9200
    OPFEED_INDEX_REPLICAS: "0"
    OPFEED_METRICS_LISTEN: 0.0.0.0:9464
    OPFEED_SERVE_LISTEN: 0.0.0.0:8080
    OPFEED_CLIENTS_TRIAL: sha256=${TOKEN_SHA256:?see the top of this file} organizations=* explain=yes
  depends_on:
    init: {condition: service_completed_successfully}

services:
  kafka:
    image: apache/kafka:4.0.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck: &often
      test: nc -z localhost 9092
      interval: 5s
      retries: 60

  redis:
    image: redis:7
    command: [--save, "", --maxmemory, 512mb, --maxmemory-policy, volatile-ttl]

  elasticsearch:
    image: elasticsearch:8.19.21
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms2g -Xmx2g
    volumes: [elasticsearch:/usr/share/elasticsearch/data]
    healthcheck:
      <<: *often
      test: curl -fs 'localhost:9200/_cluster/health?wait_for_status=yellow'

  init:
    <<: *opfeed
    command: [init]
    depends_on:
      kafka: {condition: service_healthy}
      elasticsearch: {condition: service_healthy}

  run:
    <<: *opfeed
    stop_grace_period: 20s

  serve:
    <<: *opfeed
    command: [serve]
    ports: ["127.0.0.1:8080:8080"]

volumes:
  kafka:
  elasticsearch:
