package redkite.frameworks;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.ai.document.Document;
import org.springframework.ai.embedding.Embedding;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.embedding.EmbeddingRequest;
import org.springframework.ai.embedding.EmbeddingResponse;
import org.springframework.ai.vectorstore.SearchRequest;
import org.springframework.ai.vectorstore.VectorStore;
import org.springframework.ai.vectorstore.redis.RedisVectorStore;
import org.springframework.ai.vectorstore.redis.RedisVectorStore.MetadataField;

class SpringAiTest {
    /** Counts hashed words, so that texts which share words are near each other. */
    static final class HashedWords implements EmbeddingModel {
        @Override
        public EmbeddingResponse call(EmbeddingRequest request) {
            var texts = request.getInstructions();
            var places = IntStream.range(0, texts.size());
            return new EmbeddingResponse(places.mapToObj(at -> new Embedding(count(texts.get(at)), at)).toList());
        }

        @Override
        public float[] embed(Document document) {
            return count(document.getText());
        }

        private static float[] count(String text) {
            var counts = new float[64];
            for (var word : text.split(" ")) {
                counts[Math.floorMod(word.hashCode(), counts.length)] += 1;
            }
            return counts;
        }
    }

    @Test
    @SuppressWarnings("deprecation") // The store takes only a JedisPooled.
    void theVectorStoreAddsSearchesAndDeletes() {
        int port = Integer.parseInt(System.getenv("TEST_SERVER_PORT"));
        try (var client = new redis.clients.jedis.JedisPooled("127.0.0.1", port)) {
            client.flushAll();
            var store = RedisVectorStore.builder(client, new HashedWords())
                    .metadataFields(MetadataField.tag("country"), MetadataField.numeric("year"))
                    .initializeSchema(true)
                    .build();
            store.afterPropertiesSet();
            store.add(List.of(
                    new Document("a", "red kites soar", Map.of("country", "UK", "year", 2020)),
                    new Document("b", "otters swim upstream", Map.of("country", "NL", "year", 2021)),
                    new Document("c", "paper kites need string", Map.of("country", "BG", "year", 2023))));

            assertEquals(List.of("a", "c"), ids(store, SearchRequest.builder().topK(2)));
            assertEquals(List.of("a"), ids(store, SearchRequest.builder().similarityThreshold(0.9)));
            var filter = "country in ['BG', 'NL'] && year >= 2021";
            assertEquals(List.of("c", "b"), ids(store, SearchRequest.builder().filterExpression(filter)));
            store.delete("year < 2021");
            store.delete(List.of("b"));
            assertEquals(List.of("c"), ids(store, SearchRequest.builder()));
        }
    }

    private static List<String> ids(VectorStore store, SearchRequest.Builder request) {
        var found = store.similaritySearch(request.query("red kites soar").build());
        return found.stream().map(Document::getId).toList();
    }
}
