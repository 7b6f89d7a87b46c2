import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * An event as a part of a document, with a stamp for each field in `claims`.
 *
 * <p>The greater stamp wins: the later time, and for a status first a correction, then the higher
 * tier. That is as much of opfeed's rules as the generated events need. Nothing is validated.
 */
final class Patch {
    static final ObjectMapper JSON = new ObjectMapper();
    private static final List<String> ENVELOPE =
            List.of("source", "version", "occurred_at", "correction", "clear");
    private static final Map<String, Long> TIERS =
            Map.of("scheduled", 0L, "processing", 1L, "on_hold", 1L, "declined", 2L, "cancelled", 2L,
                    "expired", 2L, "posted", 3L, "returned", 4L, "reversed", 4L);

    static ObjectNode read(byte[] bytes) {
        try {
            return (ObjectNode) JSON.readTree(bytes);
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    static byte[] write(JsonNode node) {
        try {
            return JSON.writeValueAsBytes(node);
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    static ObjectNode of(byte[] event) {
        ObjectNode patch = read(event), stamps = JSON.createObjectNode();
        long time = Instant.parse(patch.get("occurred_at").asText()).toEpochMilli();
        boolean correction = patch.path("correction").asBoolean();
        patch.set("updated_at", patch.get("occurred_at"));
        patch.path("clear").forEach(field -> patch.putNull(field.asText()));
        patch.remove(ENVELOPE);
        for (String money : List.of("amount", "original_amount", "fee"))
            if (patch.get(money) instanceof ObjectNode sum)
                sum.put("scaled", new BigDecimal(sum.get("value").asText()).movePointRight(4).longValue());
        patch.fieldNames().forEachRemaining(field -> stamps.put(field, time));
        stamps.remove(List.of("organization_id", "operation_id"));
        if (patch.has("status")) {
            long rank = correction ? 5 : TIERS.get(patch.get("status").asText());
            stamps.put("status", rank << 44 | time).put("status_reason", rank << 44 | time);
        }
        return patch.set("claims", stamps);
    }

    /** The same as merge.painless. */
    static ObjectNode merge(ObjectNode document, ObjectNode patch) {
        ObjectNode held = document.withObjectProperty("claims");
        for (Map.Entry<String, JsonNode> stamp : patch.get("claims").properties()) {
            String field = stamp.getKey();
            if (stamp.getValue().asLong() <= held.path(field).asLong())
                continue;
            held.set(field, stamp.getValue());
            if (patch.hasNonNull(field))
                document.set(field, patch.get(field));
            else
                document.remove(field);
        }
        document.set("organization_id", patch.get("organization_id"));
        document.set("operation_id", patch.get("operation_id"));
        return document.put(
                "visible", document.has("status") && document.has("amount") && document.has("direction"));
    }
}
