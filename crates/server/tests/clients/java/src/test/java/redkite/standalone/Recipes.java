package redkite.standalone;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.ArrayOutput;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.data.redis.connection.lettuce.LettuceConnection;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

/** The programs of docs/recipes.md. */
record Recipes(LettuceConnectionFactory factory, StringRedisTemplate redis) {
    List<String> call(String command, String... arguments) {
        byte[][] bytes = Stream.of(arguments).map(it -> it.getBytes(UTF_8)).toArray(byte[][]::new);
        try (var connection = (LettuceConnection) factory.getConnection()) {
            var reply = (List<?>) connection.execute(command, new ArrayOutput<>(StringCodec.UTF8), bytes);
            return reply.stream().filter(Objects::nonNull).map(Object::toString).toList();
        }
    }

    String cached(String key, Supplier<String> load) {
        List<String> reply = call("GETLEASE", key, "5000", "WAIT", "2000");
        if (reply.get(0).equals("hit")) {
            return reply.get(1);
        }
        String value = load.get();
        if (reply.get(0).equals("fill")) {
            call("SETLEASE", key, reply.get(1), value, "EX", "3600");
        }
        return value;
    }

    void schedule(String job, Instant due) {
        redis.opsForZSet().add("jobs", job, due.toEpochMilli());
    }

    void workOnce(Consumer<String> handle, Duration lease) {
        for (String job : call("BZCLAIM", "jobs", "2", "LEASE", String.valueOf(lease.toMillis()))) {
            handle.accept(job);
            redis.opsForZSet().remove("jobs", job);
        }
    }
}
