//! A huge value of each type, as commands make it.

/// Every command is about the key `k`.
pub struct Sample {
    /// What TYPE answers.
    pub type_name: &'static str,
    /// Run once.
    pub create: &'static [&'static str],
    /// Run with `{}` standing for 1, 2 and so on, until the value takes half a megabyte.
    pub grow: &'static str,
    /// One small change, which alters some reply to `read`.
    pub edit: &'static str,
    /// Commands whose replies show the contents, in a fixed order.
    pub read: &'static [&'static str],
}

pub const SAMPLES: &[Sample] = &[
    Sample {
        type_name: "trietype0",
        create: &[],
        grow: "FT.SUGADD k a-fairly-long-suggestion-with-the-number-{} {} PAYLOAD {}",
        edit: "FT.SUGADD k another 7",
        read: &["FT.SUGLEN k", "FT.SUGGET k a WITHSCORES WITHPAYLOADS MAX 100000"],
    },
    Sample {
        type_name: "string",
        create: &[],
        grow: "SETRANGE k {}000 some-text",
        edit: "SETBIT k 77777 1",
        read: &["GET k"],
    },
    Sample {
        type_name: "list",
        create: &[],
        grow: "RPUSH k a-fairly-long-element-of-a-list-that-ends-with-the-number-{}",
        edit: "LSET k 1000 changed",
        read: &["LRANGE k 0 -1"],
    },
    Sample {
        type_name: "set",
        create: &[],
        grow: "SADD k a-fairly-long-member-of-a-set-that-ends-with-the-number-{}",
        edit: "SADD k another",
        read: &["SORT k ALPHA"],
    },
    Sample {
        type_name: "zset",
        create: &[],
        grow: "ZADD k {} a-fairly-long-member-of-a-sorted-set-with-the-number-{}",
        edit: "ZADD k 1000.5 another",
        read: &["ZRANGE k 0 -1 WITHSCORES"],
    },
    Sample {
        type_name: "hash",
        create: &[],
        grow: "HSET k field-{} a-fairly-long-value-of-a-field-with-the-number-{}",
        edit: "HSET k field-1000 changed",
        read: &["HLEN k", "HMGET k field-1 field-1000 field-2000"],
    },
    Sample {
        type_name: "ReJSON-RL",
        create: &[r#"JSON.SET k $ '{"rows":[]}'"#],
        grow: r#"JSON.ARRAPPEND k $.rows '{"id":{},"note":"a-fairly-long-string-in-a-row-of-a-large-document"}'"#,
        edit: "JSON.NUMINCRBY k $.rows[1000].id 70000",
        read: &["JSON.GET k"],
    },
    Sample {
        type_name: "vectorset",
        create: &[],
        grow: "VADD k VALUES 3 {} 500 -70 element-{} EF 20 NOQUANT",
        edit: "VADD k VALUES 3 1000.5 500 -70 another EF 20 NOQUANT",
        read: &["VRANGE k - +", "VSIM k ELE element-1000 WITHSCORES TRUTH"],
    },
    Sample {
        type_name: "stream",
        create: &[],
        grow: "XADD k {}-0 field a-fairly-long-value-of-an-entry-with-the-number-{}",
        edit: "XDEL k 1000-0",
        read: &["XRANGE k - +"],
    },
    Sample {
        type_name: "MBbloom--",
        create: &["BF.RESERVE k 0.01 500000"],
        grow: "BF.ADD k item-{}",
        edit: "BF.ADD k another",
        read: &["BF.CARD k", "BF.MEXISTS k item-1 item-2 another"],
    },
    Sample {
        type_name: "MBbloomCF",
        create: &["CF.RESERVE k 1000000"],
        grow: "CF.ADD k item-{}",
        edit: "CF.DEL k item-1",
        read: &["CF.INFO k", "CF.MEXISTS k item-1 item-2 another"],
    },
    Sample {
        type_name: "CMSk-TYPE",
        create: &["CMS.INITBYDIM k 100000 2"],
        grow: "CMS.INCRBY k item-{} {}",
        edit: "CMS.INCRBY k another 5",
        read: &["CMS.INFO k", "CMS.QUERY k item-1 item-2 another"],
    },
    Sample {
        type_name: "TSDB-TYPE",
        create: &["TS.CREATE k LABELS room hall"],
        grow: "TS.MADD k {}000 0.{}1 k {}100 -7.{}3 k {}230 {}e9 k {}500 0.{}7 k {}770 -{}.1",
        edit: "TS.ADD k 1000001 5",
        read: &["TS.RANGE k - + AGGREGATION sum,count 100000", "TS.MGET FILTER room=hall"],
    },
    Sample {
        type_name: "array",
        create: &["ARINSERT k first"],
        grow: "ARSET k {}0 a-fairly-long-element-of-an-array-that-ends-with-the-number-{} {}",
        edit: "ARSET k 10005 changed",
        read: &["ARNEXT k", "ARSCAN k 0 99999999"],
    },
    Sample {
        type_name: "TDIS-TYPE",
        create: &["TDIGEST.CREATE k"],
        grow: "TDIGEST.ADD k {}",
        edit: "TDIGEST.ADD k -5",
        read: &["TDIGEST.MIN k", "TDIGEST.QUANTILE k 0.1 0.5 1"],
    },
    Sample {
        type_name: "TopK-TYPE",
        create: &["TOPK.RESERVE k 20 50000 2 0.9"],
        grow: "TOPK.INCRBY k item-{} {}",
        edit: "TOPK.INCRBY k another 50000",
        read: &["TOPK.LIST k WITHCOUNT", "TOPK.COUNT k item-1 item-2"],
    },
];
