//! The stages of an aggregation, and the columns that they make.

use super::reduce::Reducer;
use crate::args::Args;
use crate::commands::options::{aliased, limit, property};
use crate::commands::source::Source;
use crate::error::{refuse, shown};
use crate::expression::Expression;
use crate::index::Index;
use crate::{Result, Settings};

const MAX_STAGES: usize = 1024;
const MAX_COLUMNS: usize = 4096;
/// The rows that a SORTBY keeps unless told otherwise.
const SORTED_ROWS: usize = 10;

pub(super) enum Stage {
    Load(Vec<(usize, Source)>),
    Apply(usize, Expression),
    Filter(Expression),
    Arrange(Arrange),
    Group(Vec<usize>, Vec<Reducer>),
}

/// SORTBY with its LIMIT, or either alone.
#[derive(Default)]
pub(super) struct Arrange {
    /// Each column, and whether it is descending.
    pub keys: Vec<(usize, bool)>,
    pub offset: usize,
    pub count: usize,
}

pub(super) struct Column {
    pub name: Box<[u8]>,
    pub is_shown: bool,
}

pub(in crate::commands) struct Pipeline<'a> {
    pub(super) index: &'a Index,
    pub(super) stages: Vec<Stage>,
    /// Those of a row after the last stage.
    pub(super) columns: Vec<Column>,
    /// `LOAD *`.
    pub(super) loads_all: bool,
    /// Whether a row is a group, and no longer a document.
    is_grouped: bool,
}

impl<'a> Pipeline<'a> {
    /// `given` names the values that each row starts with.
    pub fn new<'n>(index: &'a Index, given: impl IntoIterator<Item = &'n [u8]>) -> Self {
        let columns = given.into_iter().map(|name| Column { name: name.into(), is_shown: true });
        Self {
            index,
            stages: Vec::new(),
            columns: columns.collect(),
            loads_all: false,
            is_grouped: false,
        }
    }

    /// Leaves a column out of the reply, unless it is loaded later.
    pub fn hide(&mut self, column: usize) {
        self.columns[column].is_shown = false;
    }

    /// Keeps the first `count` rows, unless a stage has already said how many to keep.
    pub fn limit_by_default(&mut self, count: usize) {
        if self.last_arrange().is_none() {
            self.stages.push(Stage::Arrange(Arrange { count, ..Arrange::default() }));
        }
    }

    /// Passes over the stage that `keyword` starts, if it starts one. Stages are parsed after the
    /// query, whose distances they may name, and the query after the options, which come last.
    pub fn skip(keyword: &str, args: &mut Args<'_>) -> Result<bool> {
        let alias =
            |args: &mut Args<'_>| args.eat("AS").then(|| args.bytes("AS")).transpose().map(drop);
        match keyword {
            "LOAD" if args.eat("*") => {}
            "LOAD" => _ = args.counted(keyword)?,
            "FILTER" => _ = args.bytes(keyword)?,
            "APPLY" => args.bytes(keyword).and_then(|_| alias(args))?,
            "LIMIT" => _ = limit(args, usize::MAX)?,
            "SORTBY" => {
                args.counted(keyword)?;
                args.eat("MAX").then(|| args.bytes("MAX")).transpose()?;
            }
            "GROUPBY" => {
                args.counted(keyword)?;
                while args.eat("REDUCE") {
                    args.bytes("REDUCE")
                        .and_then(|_| args.counted("REDUCE"))
                        .and_then(|_| alias(args))?;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Adds a stage that [`skip`](Self::skip) has passed over.
    pub fn add(&mut self, keyword: &str, mut args: Args<'_>, settings: &Settings) -> Result {
        if self.stages.len() >= MAX_STAGES {
            refuse!("An aggregation is limited to {MAX_STAGES} steps");
        }
        match keyword {
            "LOAD" if self.is_grouped => {
                refuse!("LOAD cannot be applied after projectors or reducers")
            }
            "LOAD" if args.eat("*") => self.loads_all = true,
            "LOAD" => {
                for (name, alias) in aliased(args.counted(keyword)?, keyword)? {
                    match self.find(alias) {
                        Some(column) => self.columns[column].is_shown = true,
                        None => _ = self.load(alias, Source::stored(self.index, name))?,
                    }
                }
            }
            "FILTER" => {
                let test = self.expression(args.bytes(keyword)?)?;
                self.stages.push(Stage::Filter(test));
            }
            "APPLY" => {
                let source = args.bytes(keyword)?;
                let name = if args.eat("AS") { args.bytes("AS")? } else { source };
                let expression = self.expression(source)?;
                let column = self.find(name).map_or_else(|| self.add_column(name), Ok)?;
                self.columns[column].is_shown = true;
                self.stages.push(Stage::Apply(column, expression));
            }
            "LIMIT" => {
                let (offset, count) = limit(&mut args, settings.max_aggregate_results)?;
                match self.last_arrange() {
                    Some(arrange) => (arrange.offset, arrange.count) = (offset, count),
                    None => self.stages.push(Stage::Arrange(Arrange {
                        keys: Vec::new(),
                        offset,
                        count,
                    })),
                }
            }
            "SORTBY" => self.sort(args)?,
            _ => self.group(args)?,
        }
        Ok(())
    }

    fn last_arrange(&mut self) -> Option<&mut Arrange> {
        let since_group =
            self.stages.iter_mut().rev().take_while(|it| !matches!(it, Stage::Group(..)));
        since_group
            .filter_map(|it| if let Stage::Arrange(it) = it { Some(it) } else { None })
            .next()
    }

    fn sort(&mut self, mut args: Args<'_>) -> Result {
        let (mut names, mut keys) = (args.counted("SORTBY")?, Vec::new());
        while let Some(name) = names.next() {
            let Some(column) = self.resolve(property(name))? else {
                refuse!("Property `{}` not loaded nor in schema", shown(property(name)));
            };
            keys.push((column, !names.eat("ASC") && names.eat("DESC")));
        }
        // A LIMIT that came first is meant for this order.
        let mut arrange = Arrange { keys, offset: 0, count: SORTED_ROWS };
        let is_bare_limit = |it: &Stage| matches!(it, Stage::Arrange(it) if it.keys.is_empty());
        if self.last_arrange().is_some_and(|last| last.keys.is_empty())
            && let Some(at) = self.stages.iter().rposition(is_bare_limit)
            && let Stage::Arrange(limit) = self.stages.remove(at)
        {
            (arrange.offset, arrange.count) = (limit.offset, limit.count);
        }
        if args.eat("MAX") {
            arrange.count =
                Some(args.parsed("MAX")?).filter(|&max| max > 0).unwrap_or(arrange.count);
        }
        self.stages.push(Stage::Arrange(arrange));
        Ok(())
    }

    fn group(&mut self, mut args: Args<'_>) -> Result {
        let (mut keys, mut reducers, mut names) = (Vec::new(), Vec::new(), Vec::new());
        let mut resolve = |name: &[u8]| match self.resolve(property(name))? {
            Some(column) => Ok(column),
            None => refuse!("No such property `{}`", shown(property(name))),
        };
        for name in args.counted("GROUPBY")? {
            if !name.starts_with(b"@") {
                let name = shown(name);
                refuse!(
                    "Bad arguments for GROUPBY: Unknown property `{name}`. Did you mean `@{name}`?"
                );
            }
            keys.push(resolve(name)?);
            names.push(property(name).to_vec());
        }
        while args.eat("REDUCE") {
            let (function, arguments) = (args.bytes("REDUCE")?, args.counted("REDUCE")?);
            reducers.push(Reducer::parse(function, arguments, &mut resolve)?);
            let listed = arguments.map(property).collect::<Vec<_>>().join(&b',');
            let usual = [b"__generated_alias", function, &listed].concat().to_ascii_lowercase();
            names.push(if args.eat("AS") { args.bytes("AS")?.to_vec() } else { usual });
        }
        self.stages.push(Stage::Group(keys, reducers));
        (self.columns, self.is_grouped, self.loads_all) = (Vec::new(), true, false);
        names.iter().try_for_each(|name| match self.find(name) {
            Some(_) => refuse!("Property `{}` specified more than once", shown(name)),
            None => self.add_column(name).map(drop),
        })
    }

    fn expression(&mut self, source: &[u8]) -> Result<Expression> {
        Expression::parse(source, &mut |name| match self.resolve(name)? {
            Some(column) => Ok(column),
            None => refuse!("Property `{}` not loaded nor in pipeline", shown(name)),
        })
    }

    fn find(&self, name: &[u8]) -> Option<usize> {
        self.columns.iter().position(|column| *column.name == *name)
    }

    /// The column `name`. A field of the schema is loaded if it has not been.
    fn resolve(&mut self, name: &[u8]) -> Result<Option<usize>> {
        let source = match (self.find(name), self.index.schema.find(name)) {
            (Some(column), _) => return Ok(Some(column)),
            _ if self.is_grouped => return Ok(None),
            (_, Some(place)) if !self.loads_all => Source::sorting(self.index, place),
            _ if self.loads_all || name == b"__key" => Source::stored(self.index, name),
            _ => return Ok(None),
        };
        self.load(name, source).map(Some)
    }

    fn load(&mut self, name: &[u8], source: Source) -> Result<usize> {
        let column = self.add_column(name)?;
        match self.stages.last_mut() {
            Some(Stage::Load(loads)) => loads.push((column, source)),
            _ => self.stages.push(Stage::Load(vec![(column, source)])),
        }
        Ok(column)
    }

    fn add_column(&mut self, name: &[u8]) -> Result<usize> {
        if self.columns.len() >= MAX_COLUMNS {
            refuse!("An aggregation is limited to {MAX_COLUMNS} properties");
        }
        self.columns.push(Column { name: name.into(), is_shown: true });
        Ok(self.columns.len() - 1)
    }
}
