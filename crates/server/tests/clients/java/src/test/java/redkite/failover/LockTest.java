package redkite.failover;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.util.concurrent.TimeUnit.HOURS;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.client.RedisException;
import org.redisson.config.Config;
import org.redisson.config.ConstantDelay;
import org.redisson.config.ReadMode;
import org.redisson.config.SubscriptionMode;

/**
 * Two JVMs take turns at a lock while the harness fails the shard over. As a program, this is the
 * second JVM. The witness is the file system, which owes nothing to the server:
 *
 * <ul>
 *   <li>{@code inside} exists while either JVM believes that it has the lock.
 *   <li>{@code first} and {@code second} grow by a byte for each turn.
 *   <li>While the harness keeps {@code hold} there, the holder does not let go.
 *   <li>{@code stop} ends both. So does {@code overlap}, which says that both were inside.
 * </ul>
 */
class LockTest {
    private static final Path FOLDER = Path.of(System.getenv("TEST_FOLDER"));

    @Test
    @Timeout(value = 1, unit = HOURS)
    void twoJvmsNeverHoldTheLockTogether() throws Exception {
        var java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        var classes = System.getProperty("java.class.path");
        var other = new ProcessBuilder(java, "-cp", classes, LockTest.class.getName())
                .redirectOutput(Redirect.DISCARD)
                .redirectError(Redirect.INHERIT)
                .start();
        try {
            contend("first");
            assertEquals(0, other.waitFor());
            // The harness also runs this on a shard that loses writes, to show that it can tell.
            assertEquals(System.getenv("TEST_IS_LOSSY") != null, exists("overlap"), "an overlap");
        } finally {
            other.destroyForcibly();
        }
    }

    public static void main(String[] args) throws Exception {
        contend("second");
    }

    private static Config config() {
        // Redisson's own WAIT must not be what keeps the lock safe.
        var config = new Config().setCheckLockSyncedSlaves(false).setSlavesSyncTimeout(1);
        var ports = Stream.of(System.getenv("TEST_CLUSTER_PORTS").split(","));
        config.setUseScriptCache(false)
                .useClusterServers()
                .addNodeAddress(ports.map(port -> "redis://127.0.0.1:" + port).toArray(String[]::new))
                .setReadMode(ReadMode.MASTER)
                .setSubscriptionMode(SubscriptionMode.MASTER)
                .setScanInterval(200)
                .setMasterConnectionMinimumIdleSize(1)
                .setTimeout(1000)
                .setRetryDelay(new ConstantDelay(Duration.ofMillis(100)));
        return config;
    }

    private static void contend(String name) throws IOException, InterruptedException {
        var client = Redisson.create(config());
        try {
            var lock = client.getLock("lock");
            while (!exists("stop")) {
                if (acquire(lock)) {
                    useExclusively(name);
                    release(lock);
                }
                Thread.sleep(ThreadLocalRandom.current().nextInt(10, 60));
            }
        } finally {
            client.shutdown();
        }
    }

    private static boolean acquire(RLock lock) throws InterruptedException {
        try {
            return lock.tryLock(0, 1, HOURS);
        } catch (RedisException unknownOutcome) {
            // If it did get the lock, its next attempt enters that again.
            return false;
        }
    }

    private static void useExclusively(String name) throws IOException, InterruptedException {
        try {
            Files.createFile(FOLDER.resolve("inside"));
        } catch (FileAlreadyExistsException both) {
            Files.writeString(FOLDER.resolve("overlap"), "");
            Files.writeString(FOLDER.resolve("stop"), "");
            return;
        }
        do {
            Thread.sleep(30);
        } while (exists("hold") && !exists("stop"));
        Files.writeString(FOLDER.resolve(name), ".", CREATE, APPEND);
        Files.delete(FOLDER.resolve("inside"));
    }

    /** The lock is reentrant, so a request that was sent twice needs two releases. */
    private static void release(RLock lock) throws InterruptedException {
        while (!exists("stop")) {
            try {
                lock.unlock();
            } catch (IllegalMonitorStateException released) {
                return;
            } catch (RedisException unknownOutcome) {
                Thread.sleep(50);
            }
        }
    }

    private static boolean exists(String name) {
        return Files.exists(FOLDER.resolve(name));
    }
}
