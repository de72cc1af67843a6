//! Where LOAD gets its values: from the documents, or from rows that shards have loaded.

use smallvec::SmallVec;

use super::pipeline::{Pipeline, Stage};
use crate::Result;
use crate::budget::{Budget, LOAD_STEPS};
use crate::commands::part::at;
use crate::commands::source::{Reader, Source};
use crate::index::Doc;
use crate::value::Value;

pub(in crate::commands) struct Row {
    /// A document's number, or a place among the shipped rows. A group has neither.
    pub doc: Doc,
    /// By column. Those past the end are absent.
    pub values: SmallVec<[Value; 4]>,
}

impl Row {
    pub(super) fn get(&self, column: usize) -> &Value {
        at(&self.values, column)
    }

    pub(super) fn set(&mut self, column: usize, value: Value) {
        if self.values.len() <= column {
            self.values.resize(column + 1, Value::Absent);
        }
        self.values[column] = value;
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.values.iter().map(Value::bytes).sum::<usize>()
    }
}

#[derive(Clone, Copy)]
pub(in crate::commands) enum Supply<'a> {
    Documents(Reader<'a>),
    /// What [`Pipeline::ship`] made.
    Shipped(&'a [Vec<Value>]),
}

impl Supply<'_> {
    pub(super) fn load(
        self,
        loads: &[(usize, Source)],
        row: &mut Row,
        budget: &Budget<'_>,
    ) -> Result {
        let needs_content = loads.iter().any(|(_, source)| source.needs_content());
        match self {
            Self::Documents(reader) => reader.open(row.doc, needs_content, |content| {
                loads.iter().for_each(|(column, source)| {
                    row.set(*column, reader.read(source, row.doc, content))
                });
            }),
            Self::Shipped(rows) => {
                let shipped = &rows[row.doc as usize];
                loads
                    .iter()
                    .for_each(|&(column, _)| row.set(column, at(shipped, 1 + column).clone()));
            }
        }
        budget.spend(loads.len() + usize::from(needs_content) * LOAD_STEPS)
    }

    /// Visits each name and value of `LOAD *`.
    pub(super) fn load_all(self, doc: Doc, visit: &mut dyn FnMut(&[u8], Value)) {
        match self {
            Self::Documents(reader) => reader.open(doc, true, |content| {
                content.inspect(|&it| {
                    reader.read_all(it, &mut |name, text| visit(name, Value::text(text)))
                });
            }),
            Self::Shipped(rows) => {
                for [name, value] in at(&rows[doc as usize], 0).items().as_chunks().0 {
                    visit(&name.to_text().unwrap_or_default(), value.clone());
                }
            }
        }
    }
}

impl Pipeline<'_> {
    /// All that any stage reads of a row's document: the list of `LOAD *`, and then each column.
    pub fn ship(
        &self,
        mut row: Row,
        reader: Reader<'_>,
        budget: &Budget<'_>,
    ) -> Result<Vec<Value>> {
        let (supply, mut fields) = (Supply::Documents(reader), Vec::new());
        for stage in &self.stages {
            if let Stage::Load(loads) = stage {
                supply.load(loads, &mut row, budget)?;
            }
        }
        if self.loads_all {
            supply.load_all(row.doc, &mut |name, value| fields.extend([Value::text(name), value]));
        }
        Ok([Value::List(fields.into())].into_iter().chain(row.values).collect())
    }
}
