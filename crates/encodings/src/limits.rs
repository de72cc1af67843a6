//! The sizes at which a value leaves its compact encoding.

/// What a value needs to know to choose its encoding. The defaults are Redis's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// `hash-max-listpack-entries`
    pub hash_entries: usize,
    /// `hash-max-listpack-value`
    pub hash_value: usize,
    /// `list-max-listpack-size`: entries a node if positive, or -1 to -5 for 4 KB to 64 KB.
    pub list_node: i32,
    /// `set-max-intset-entries`
    pub intset_entries: usize,
    /// `set-max-listpack-entries`
    pub set_entries: usize,
    /// `set-max-listpack-value`
    pub set_value: usize,
    /// `zset-max-listpack-entries`
    pub sorted_set_entries: usize,
    /// `zset-max-listpack-value`
    pub sorted_set_value: usize,
    /// `stream-node-max-entries`
    pub stream_node_entries: usize,
    /// `stream-node-max-bytes`
    pub stream_node_bytes: usize,
    /// `stream-idmp-duration`
    pub stream_idmp_seconds: u64,
    /// `stream-idmp-maxsize`
    pub stream_idmp_entries: usize,
    /// `hll-sparse-max-bytes`
    pub hll_sparse_bytes: usize,
    /// `proto-max-bulk-len`: the longest string that a command may build.
    pub string_bytes: usize,
    /// Seeds the hash of a table that a value grows into. Vary it between values, so that copying
    /// one table into another in scan order does not crowd a few pages.
    pub seed: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            hash_entries: 512,
            hash_value: 64,
            list_node: -2,
            intset_entries: 512,
            set_entries: 128,
            set_value: 64,
            sorted_set_entries: 128,
            sorted_set_value: 64,
            stream_node_entries: 100,
            stream_node_bytes: 4096,
            stream_idmp_seconds: 100,
            stream_idmp_entries: 100,
            hll_sparse_bytes: 3000,
            string_bytes: 512 << 20,
            seed: 0,
        }
    }
}
