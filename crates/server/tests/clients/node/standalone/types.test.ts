import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { createClient } from "redis";
import { address } from "./server.js";

const skip = process.env.TEST_SERVER_NAME !== "redkite" && "the peers lack these modules";

for (const RESP of [2, 3] as const) {
  const connect = async (t: TestContext) => {
    const client = createClient({ socket: address, database: 9, RESP });
    t.after(() => client.destroy());
    await client.connect();
    await client.flushDb();
    return client;
  };

  void test(`the JSON helper, in RESP${RESP}`, { skip }, async (t) => {
    const { json } = await connect(t);
    await json.set("user", "$", { name: "Ada", tags: ["a"] });
    assert.deepEqual(await json.arrAppend("user", "$.tags", "b"), [2]);
    assert.deepEqual(await json.get("user", { path: "$.tags[1]" }), ["b"]);
    assert.equal(await json.del("user", { path: "$.name" }), 1);
    assert.deepEqual(await json.get("user"), { tags: ["a", "b"] });
  });

  void test(`the time series helper, in RESP${RESP}`, { skip }, async (t) => {
    const { ts } = await connect(t);
    await ts.create("heat", { RETENTION: 60_000, LABELS: { room: "hall" } });
    await ts.mAdd([0.25, 0.75].map((value, timestamp) => ({ key: "heat", timestamp, value })));
    const AGGREGATION = { type: "AVG", timeBucket: 10 } as const;
    assert.deepEqual(await ts.range("heat", "-", "+", { AGGREGATION }), [{ timestamp: 0, value: 0.5 }]);
    assert.deepEqual(await ts.get("heat"), { timestamp: 1, value: 0.75 });
    assert.deepEqual(Object.keys(await ts.mRangeWithLabels("-", "+", "room=hall")), ["heat"]);
    assert.equal((await ts.info("heat")).totalSamples, 2);
  });

  void test(`the sketches' helpers, in RESP${RESP}`, { skip }, async (t) => {
    const { bf, cf, cms, topK, tDigest } = await connect(t);
    assert.deepEqual(await bf.mAdd("seen", ["a", "a"]), [true, false]);
    assert.equal((await bf.info("seen"))["Number of items inserted"], 1);
    await cf.add("held", "a");
    assert.deepEqual([await cf.del("held", "a"), await cf.exists("held", "a")], [true, false]);
    await cms.initByDim("views", 100, 4);
    assert.deepEqual(await cms.incrBy("views", { item: "a", incrementBy: 5 }), [5]);
    await topK.reserve("best", 2);
    await topK.add("best", ["a", "a"]);
    assert.deepEqual(await topK.listWithCount("best"), [{ item: "a", count: 2 }]);
    await tDigest.create("waits");
    await tDigest.add("waits", [1, 2, 3, 4, 100]);
    assert.deepEqual(await tDigest.quantile("waits", [0.5, 1]), [3, 100]);
  });
}
