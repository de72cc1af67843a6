package standalone

import (
	"os"
	"testing"

	"github.com/redis/go-redis/v9"
)

func withModules(t *testing.T, body func(*testing.T, *redis.Client)) {
	if os.Getenv("TEST_SERVER_NAME") != "redkite" {
		t.Skip("the peers lack these modules")
	}
	inBothProtocols(t, body)
}

func TestJSONHelpers(t *testing.T) {
	withModules(t, func(t *testing.T, client *redis.Client) {
		ctx := t.Context()
		expect(t, client.JSONSet(ctx, "user", "$", map[string]any{"age": 36, "tags": []string{"a"}}), "OK")
		expect(t, client.JSONArrAppend(ctx, "user", "$.tags", `"b"`), []int64{2})
		expect(t, client.JSONNumIncrBy(ctx, "user", "$.age", 1), "[37]")
		expect(t, client.JSONGet(ctx, "user", "$.tags"), `[["a","b"]]`)
	})
}

func TestTimeSeriesHelpers(t *testing.T) {
	withModules(t, func(t *testing.T, client *redis.Client) {
		ctx := t.Context()
		options := &redis.TSOptions{Retention: 60000, Labels: map[string]string{"room": "hall"}}
		expect(t, client.TSCreateWithArgs(ctx, "heat", options), "OK")
		expect(t, client.TSMAdd(ctx, [][]any{{"heat", 1, 0.25}, {"heat", 2, 0.75}}), []int64{1, 2})
		means := &redis.TSRangeOptions{Aggregator: redis.Avg, BucketDuration: 10}
		expect(t, client.TSRangeWithArgs(ctx, "heat", 0, 99, means), []redis.TSTimestampValue{{Value: 0.5}})
		expect(t, client.TSGet(ctx, "heat"), redis.TSTimestampValue{Timestamp: 2, Value: 0.75})
		expect(t, client.TSQueryIndex(ctx, []string{"room=hall"}), []string{"heat"})
		equal(t, len(result(t, client.TSMRange(ctx, 0, 99, []string{"room=hall"}))), 1)
		equal[any](t, result(t, client.TSInfo(ctx, "heat"))["totalSamples"], int64(2))
	})
}

func TestSketchHelpers(t *testing.T) {
	withModules(t, func(t *testing.T, client *redis.Client) {
		ctx := t.Context()
		expect(t, client.BFMAdd(ctx, "seen", "a", "a"), []bool{true, false})
		equal(t, result(t, client.BFInfo(ctx, "seen")).ItemsInserted, 1)
		expect(t, client.CFAdd(ctx, "held", "a"), true)
		equal(t, result(t, client.CFInfo(ctx, "held")).NumItemsInserted, 1)
		expect(t, client.CMSInitByDim(ctx, "views", 100, 4), "OK")
		expect(t, client.CMSIncrBy(ctx, "views", "a", 5), []int64{5})
		expect(t, client.TopKReserve(ctx, "best", 2), "OK")
		result(t, client.TopKAdd(ctx, "best", "a", "a"))
		expect(t, client.TopKListWithCount(ctx, "best"), map[string]int64{"a": 2})
		equal(t, result(t, client.TopKInfo(ctx, "best")).Decay, 0.9)
		expect(t, client.TDigestCreate(ctx, "waits"), "OK")
		expect(t, client.TDigestAdd(ctx, "waits", 1, 2, 3, 4, 100), "OK")
		expect(t, client.TDigestQuantile(ctx, "waits", 0.5, 1), []float64{3, 100})
		equal(t, result(t, client.TDigestInfo(ctx, "waits")).Observations, 5)
	})
}
