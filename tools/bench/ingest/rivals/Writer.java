import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import java.util.zip.CRC32;

/** Sends bulks. A document always takes the same lane, so its writes keep their order. */
final class Writer {
    private static final int BULK = Integer.getInteger("bulk");
    private final String[] indices = System.getProperty("indices").split(",");
    private final Lane[] lanes = new Lane[Integer.getInteger("requests")];

    Writer() {
        for (int i = 0; i < lanes.length; i++)
            lanes[i] = new Lane();
    }

    static String id(JsonNode about) {
        return about.get("organization_id").asText() + "~" + about.get("operation_id").asText();
    }

    void add(String action, JsonNode about, byte[] body) {
        String organization = about.get("organization_id").asText();
        String id = id(about);
        CRC32 sum = new CRC32();
        sum.update(organization.getBytes(StandardCharsets.UTF_8));
        ObjectNode line = Patch.JSON.createObjectNode();
        line.putObject(action)
                .put("_index", indices[(int) (sum.getValue() % 256 % indices.length)])
                .put("_id", id)
                .put("routing", organization);
        lanes[Math.floorMod(id.hashCode(), lanes.length)].add(Patch.write(line), body);
    }

    void finish() {
        for (Lane lane : lanes)
            lane.send();
        for (Lane lane : lanes)
            lane.inFlight.join();
    }

    /** Fills its next bulk while the last is in flight. */
    private static final class Lane {
        private final ByteArrayOutputStream bulk = new ByteArrayOutputStream();
        private int count;
        private CompletableFuture<Void> inFlight = CompletableFuture.completedFuture(null);

        synchronized void add(byte[] action, byte[] body) {
            bulk.writeBytes(action);
            bulk.write('\n');
            bulk.writeBytes(body);
            bulk.write('\n');
            if (++count == BULK)
                send();
        }

        synchronized void send() {
            if (count == 0)
                return;
            inFlight.join();
            byte[] body = bulk.toByteArray();
            inFlight = CompletableFuture.runAsync(() -> post(body), job -> new Thread(job).start());
            bulk.reset();
            count = 0;
        }
    }

    private static void post(byte[] body) {
        try {
            URL url = new URL(System.getenv("OPFEED_ELASTIC_URL") + "/_bulk?filter_path=items.*.error");
            HttpURLConnection request = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
            request.setRequestProperty("Content-Type", "application/x-ndjson");
            request.setDoOutput(true);
            request.setFixedLengthStreamingMode(body.length);
            request.getOutputStream().write(body);
            JsonNode reply = Patch.read(request.getInputStream().readAllBytes());
            if (reply.has("items"))
                throw new IOException(reply.get("items").get(0).toString());
        } catch (IOException cause) {
            cause.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }
}
