//! The parts that the replies of queries share.

use redkite_protocol::Reply;

use crate::index::Index;

/// Why results may be fewer than they should.
#[derive(Clone, Copy, Default)]
pub(super) struct Warnings {
    pub is_filling: bool,
    pub has_cut_expansion: bool,
}

impl Warnings {
    pub fn new(index: &Index, has_cut_expansion: bool) -> Self {
        Self { is_filling: index.is_filling, has_cut_expansion }
    }

    pub fn write(self, out: &mut Reply) {
        let warnings = [
            self.has_cut_expansion.then_some("Max prefix expansions limit was reached"),
            self.is_filling.then_some("The index is still being built"),
        ];
        out.array(warnings.iter().flatten().count());
        warnings.iter().flatten().for_each(|warning| out.simple(warning));
    }
}

/// Starts a reply of `rows` results, each of which is `width` elements in RESP2.
pub(super) fn open(out: &mut Reply, total: usize, rows: usize, width: usize) {
    if !out.is_resp3() {
        out.array(1 + rows * width);
        return out.count(total);
    }
    out.map(5);
    out.simple("attributes");
    out.array(0);
    out.simple("total_results");
    out.count(total);
    out.simple("format");
    out.simple("STRING");
    out.simple("results");
    out.array(rows);
}

/// Names the next part of a result, as only RESP3 does.
pub(super) fn label(out: &mut Reply, name: &str) {
    if out.is_resp3() {
        out.simple(name);
    }
}

pub(super) fn end_result(out: &mut Reply) {
    if out.is_resp3() {
        out.simple("values");
        out.array(0);
    }
}

pub(super) fn close(out: &mut Reply, warnings: Warnings) {
    if out.is_resp3() {
        out.simple("warning");
        warnings.write(out);
    }
}
