import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.KStream;

/**
 * Kafka Streams: an aggregate in RocksDB, whose record cache collapses bursts before the writer.
 * Its commits do not wait for the writer, which spares it time that a sound one would spend.
 */
final class Aggregate {
    public static void main(String[] arguments) throws InterruptedException {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", System.getenv("OPFEED_KAFKA_BROKERS"));
        settings.put("application.id", System.getProperty("group"));
        settings.put("state.dir", System.getenv("STACK_FOLDER") + "/streams");
        settings.put("default.key.serde", Serdes.ByteArraySerde.class);
        settings.put("default.value.serde", Serdes.ByteArraySerde.class);
        settings.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
        settings.put("statestore.cache.max.bytes", 64 << 20);
        settings.put("commit.interval.ms", 1000);
        settings.put("producer.compression.type", "lz4");
        settings.put("producer.batch.size", 256 << 10);

        Writer writer = new Writer();
        CountDownLatch unread = new CountDownLatch(Integer.getInteger("events"));
        StreamsBuilder builder = new StreamsBuilder();
        List<String> topics = List.of(System.getProperty("topic").split(","));
        KStream<byte[], byte[]> events = builder.stream(topics);
        if (topics.size() > 1) // they are keyed differently, so it must repartition them
            events = events.selectKey((key, event) -> Writer.id(Patch.read(event)).getBytes());
        events.groupByKey()
                .aggregate("{}"::getBytes, (key, event, document) -> {
                    unread.countDown();
                    return Patch.write(Patch.merge(Patch.read(document), Patch.of(event)));
                })
                .toStream()
                .foreach((key, document) -> writer.add("index", Patch.read(document), document));
        try (KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
            streams.setUncaughtExceptionHandler(cause -> {
                cause.printStackTrace();
                Runtime.getRuntime().halt(1);
                return null;
            });
            streams.start();
            unread.await();
        }
        writer.finish();
    }
}
