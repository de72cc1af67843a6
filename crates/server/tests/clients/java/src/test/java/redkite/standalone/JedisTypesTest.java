package redkite.standalone;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.json.Path2;
import redis.clients.jedis.timeseries.AggregationType;
import redis.clients.jedis.timeseries.TSCreateParams;
import redis.clients.jedis.timeseries.TSElement;
import redis.clients.jedis.timeseries.TSRangeParams;

/** Jedis's helpers for JSON, time series and the sketches. */
@EnabledIfEnvironmentVariable(named = "TEST_SERVER_NAME", matches = "redkite")
class JedisTypesTest {
    private static RedisClient connect(int protocol) {
        var client = RedisClient.create(URI.create(Server.URL + "/9?protocol=" + protocol));
        client.flushDB();
        return client;
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void json(int protocol) {
        try (var client = connect(protocol)) {
            assertEquals("OK", client.jsonSetWithEscape("user", Map.of("tags", List.of("a"))));
            var tags = Path2.of("$.tags");
            assertEquals(List.of(2L), client.jsonArrAppendWithEscape("user", tags, "b"));
            assertEquals("[[\"a\",\"b\"]]", client.jsonGet("user", tags).toString());
            assertEquals(List.of(List.class), client.jsonType("user", tags));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void timeSeries(int protocol) {
        try (var client = connect(protocol)) {
            client.tsCreate("heat", TSCreateParams.createParams().label("room", "hall"));
            client.tsAdd("heat", 1, 0.25);
            client.tsAdd("heat", 2, 0.75);
            var means = TSRangeParams.rangeParams().aggregation(AggregationType.AVG, 10);
            assertEquals(List.of(new TSElement(0, 0.5)), client.tsRange("heat", means));
            assertEquals(new TSElement(2, 0.75), client.tsGet("heat"));
            assertEquals(Set.of("heat"), client.tsMRange(0, 99, "room=hall").keySet());
            assertEquals("hall", client.tsInfo("heat").getLabel("room"));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void sketches(int protocol) {
        try (var client = connect(protocol)) {
            assertEquals(List.of(true, false), client.bfMAdd("seen", "a", "a"));
            assertTrue(client.cfAdd("held", "a") && client.cfDel("held", "a"));
            client.cmsInitByDim("views", 100, 4);
            assertEquals(5, client.cmsIncrBy("views", "a", 5));
            client.topkReserve("best", 2);
            client.topkAdd("best", "a", "a");
            assertEquals(Map.of("a", 2L), client.topkListWithCount("best"));
            client.tdigestCreate("waits");
            client.tdigestAdd("waits", 1, 2, 3, 4, 100);
            assertEquals(List.of(3.0, 100.0), client.tdigestQuantile("waits", 0.5, 1));
            assertEquals(5L, client.tdigestInfo("waits").get("Observations"));
        }
    }
}
