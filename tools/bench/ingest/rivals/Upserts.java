import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** One update for each event: partial, as a sink connector makes it, or by the stored script. */
final class Upserts {
    private static ObjectNode partial(ObjectNode patch) {
        patch.put("visible", true).remove("claims");
        return Patch.JSON.createObjectNode().put("doc_as_upsert", true).set("doc", patch);
    }

    private static ObjectNode scripted(ObjectNode patch) {
        ObjectNode update = Patch.JSON.createObjectNode().put("scripted_upsert", true);
        update.putObject("script").put("id", "merge").set("params", patch);
        update.putObject("upsert");
        return update;
    }

    public static void main(String[] arguments) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", System.getenv("OPFEED_KAFKA_BROKERS"),
                "group.id", System.getProperty("group"),
                "auto.offset.reset", "earliest",
                "max.poll.records", 2000);
        boolean painless = arguments[0].equals("painless");
        Writer writer = new Writer();
        var bytes = new ByteArrayDeserializer();
        try (var consumer = new KafkaConsumer<>(settings, bytes, bytes)) {
            consumer.subscribe(List.of(System.getProperty("topic")));
            for (long left = Long.getLong("events"); left > 0; ) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    ObjectNode patch = Patch.of(record.value());
                    writer.add("update", patch, Patch.write(painless ? scripted(patch) : partial(patch)));
                    left--;
                }
            }
            writer.finish();
        }
    }
}
