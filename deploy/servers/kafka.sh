# shellcheck shell=bash disable=SC2154
# One Apache Kafka node that is its own controller. Sourced by deploy/stack.

kafka_version=4.4.0

kafka_port() { echo "${ports[kafka_client]}"; }

kafka_fetch() {
  fetch_jars "$1" "org.apache.kafka:kafka_2.13:$kafka_version" \
    "org.apache.kafka:kafka-tools:$kafka_version" org.apache.logging.log4j:log4j-slf4j-impl:2.25.5
}

kafka_install() { install_once "kafka-$kafka_version" kafka_fetch; }

kafka_configure() {
  cat >"$home/kafka.properties" <<END
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:$(kafka_port),CONTROLLER://127.0.0.1:${ports[kafka_controller]}
controller.listener.names=CONTROLLER
controller.quorum.bootstrap.servers=127.0.0.1:${ports[kafka_controller]}
log.dirs=$home/kafka
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
auto.create.topics.enable=false
${STACK_KAFKA_SETTINGS:-}
END
  cat >"$home/kafka-log4j2.properties" <<'END'
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %c{1} %m%n
rootLogger.level=WARN
rootLogger.appenderRef.out.ref=out
logger.start.name=kafka.server.KafkaRaftServer
logger.start.level=INFO
END
}

kafka_launch() {
  local java=(java -Xms512m -Xmx512m -Djava.net.preferIPv4Stack=true -cp "$cache/kafka-$kafka_version/*"
    "${java_options[@]}" "-Dlog4j2.configurationFile=$home/kafka-log4j2.properties")
  kafka_configure
  [[ -f $home/kafka/meta.properties ]] ||
    quietly "${java[@]}" kafka.tools.StorageTool format --standalone -c "$home/kafka.properties" \
      "--cluster-id=$(head -c 16 /dev/urandom | basenc --base64url | tr -d =)"
  [[ ! -f $home/kafka.log ]] || mv "$home/kafka.log" "$home/kafka.log.1"
  launch kafka "${java[@]}" kafka.Kafka "$home/kafka.properties"
}

kafka_ready() { grep -qs 'Kafka Server started' "$home/kafka.log"; }
