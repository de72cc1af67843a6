package redkite.standalone;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

@EnabledIfEnvironmentVariable(named = "TEST_SERVER_NAME", matches = "redkite")
class RecipesTest {
    private static Recipes recipes;

    @BeforeAll
    static void start() {
        var factory = new LettuceConnectionFactory(LettuceConnectionFactory.createRedisConfiguration(Server.URL));
        factory.setShareNativeConnection(false);
        factory.start();
        recipes = new Recipes(factory, new StringRedisTemplate(factory));
        recipes.redis().delete(List.of("jobs", "recipe:41", "recipe:42"));
    }

    @AfterAll
    static void stop() {
        recipes.factory().destroy();
    }

    @Test
    void manyMissesReadTheDatabaseOnce() {
        var reads = new AtomicInteger();
        IntStream.range(0, 20).parallel().forEach(n ->
                assertEquals("read 1", recipes.cached("recipe:41", () -> "read " + reads.incrementAndGet())));
    }

    @Test
    void aValueReadBeforeAChangeIsNotCached() {
        recipes.cached("recipe:42", () -> {
            recipes.redis().delete("recipe:42");
            return "stale";
        });
        assertEquals("fresh", recipes.cached("recipe:42", () -> "fresh"));
    }

    @Test
    void aJobComesBackWhenItsWorkerFailsAndAnEmptyQueueGivesNone() {
        Consumer<String> fail = job -> {
            throw new IllegalStateException(job);
        };
        var done = new ArrayList<String>();
        recipes.schedule("remind:7", Instant.now().plusMillis(100));
        assertThrows(IllegalStateException.class, () -> recipes.workOnce(fail, Duration.ofMillis(100)));
        recipes.workOnce(done::add, Duration.ofMillis(100));
        recipes.workOnce(done::add, Duration.ofMillis(100));
        assertEquals(List.of("remind:7"), done);
    }
}
