//! Turns a parsed query into tantivy's, by the kinds of the columns that it names.

use std::collections::BTreeSet;
use std::ops::Bound;

use rowtide_core::TableName;
use tantivy::Term;
use tantivy::query::{
    AllQuery, BooleanQuery, BoostQuery, ConstScoreQuery, EmptyQuery, InvertedIndexRangeQuery, Occur, PhrasePrefixQuery,
    PhraseQuery, Query, TermQuery, TermSetQuery,
};
use tantivy::query_grammar::{Delimiter, UserInputAst, UserInputBound, UserInputLeaf, UserInputLiteral};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::tokenizer::TokenStream;

use super::excluded::Excluded;
use super::reader::View;
use super::snippet::Phrase;
use super::syntax;
use crate::SearchError;
use crate::layout::automatic::{Kind, VALUES, WORDS, label};
use crate::layout::words::Words;
use crate::layout::{identity, ordered};

type Result<T> = std::result::Result<T, SearchError>;
type Boxed = Box<dyn Query>;
type Column<'a> = (&'a str, Kind);

/// How many words the last of a phrase may be the start of.
const MAX_EXPANSIONS: u32 = 1000;

pub struct Plan {
    pub query: Boxed,
    /// What to highlight.
    pub phrases: Vec<Phrase>,
}

impl Plan {
    pub fn new(view: &View, table: Option<&str>, query: &str) -> Result<Self> {
        let tree = syntax::parse(query)?;
        let dotted = |name: &TableName| format!("{}.{}", name.database, name.table);
        let is_searched = |name: &TableName| table.is_none_or(|table| table == name.table || table == dotted(name));
        let tables: Vec<_> = view.catalog.tables().filter(|(name, _)| is_searched(name)).collect();
        if let (Some(name), []) = (table, &tables[..]) {
            let known = BTreeSet::from_iter(view.catalog.tables().map(|(name, _)| dotted(name)));
            return Err(SearchError::UnknownTable { name: name.into(), known: known.into_iter().collect() });
        }
        let columns = tables.iter().flat_map(|(_, columns)| *columns).map(|(name, kind)| (name.as_str(), *kind));
        let mut planner = Planner { columns: columns.collect(), phrases: Vec::new() };
        let mut query = planner.tree(tree)?.unwrap_or_else(|| Box::new(EmptyQuery));
        if table.is_some() {
            let terms =
                tables.iter().map(|(name, _)| Term::from_field_text(view.table_field, &identity::of_table(name)));
            let filter = ConstScoreQuery::new(Box::new(TermSetQuery::new(terms)), 0.0);
            query = Box::new(BooleanQuery::intersection(vec![query, Box::new(filter)]));
        }
        Ok(Self { query, phrases: planner.phrases })
    }
}

struct Planner<'a> {
    /// Those of all searched tables. One name may have several kinds.
    columns: BTreeSet<Column<'a>>,
    phrases: Vec<Phrase>,
}

impl<'a> Planner<'a> {
    /// Gives `None` for what has no words, such as a lone `&`, so that it does not rule out every row.
    fn tree(&mut self, tree: UserInputAst) -> Result<Option<Boxed>> {
        match tree {
            UserInputAst::Leaf(leaf) => self.leaf(*leaf),
            UserInputAst::Boost(tree, boost) => {
                Ok(self.tree(*tree)?.map(|query| Box::new(BoostQuery::new(query, boost.0 as f32)) as _))
            }
            UserInputAst::Clause(trees) => {
                let mut clauses = Vec::new();
                for (occur, tree) in trees {
                    let (occur, highlighted) = (occur.unwrap_or(Occur::Must), self.phrases.len());
                    let Some(mut query) = self.tree(tree)? else { continue };
                    if occur == Occur::MustNot {
                        self.phrases.truncate(highlighted);
                        query = Box::new(Excluded(query));
                    }
                    clauses.push((occur, query));
                }
                if clauses.is_empty() {
                    return Ok(None);
                }
                if clauses.iter().all(|(occur, _)| *occur == Occur::MustNot) {
                    clauses.push((Occur::Must, Box::new(AllQuery)));
                }
                let has_choice = clauses.iter().any(|(occur, _)| *occur == Occur::Should);
                Ok(Some(Box::new(BooleanQuery::with_minimum_required_clauses(clauses, has_choice.into()))))
            }
        }
    }

    fn leaf(&mut self, leaf: UserInputLeaf) -> Result<Option<Boxed>> {
        use UserInputBound::Unbounded;
        Ok(Some(match leaf {
            UserInputLeaf::All => Box::new(AllQuery),
            UserInputLeaf::Literal(literal) => return self.literal(literal),
            UserInputLeaf::Set { field, elements } => {
                let (delimiter, slop, prefix) = (Delimiter::DoubleQuotes, 0, false);
                let literal = |phrase| UserInputLiteral { field_name: field.clone(), phrase, delimiter, slop, prefix };
                let queries = elements.into_iter().filter_map(|element| self.literal(literal(element)).transpose());
                Box::new(BooleanQuery::union(queries.collect::<Result<_>>()?))
            }
            UserInputLeaf::Range { field: Some(name), lower, upper } => {
                self.any_column(&name, |column| range(column, &lower, &upper))?
            }
            UserInputLeaf::Exists { field: name } => self.any_column(&name, |column| match column {
                (name, Kind::Text | Kind::Json) => Some(starting_with(WORDS, label(name).as_bytes())),
                _ => range(column, &Unbounded, &Unbounded),
            })?,
            UserInputLeaf::Range { field: None, .. } => {
                return Err(SearchError::Query("a range needs a column, as in total:[10 TO 20]".into()));
            }
            UserInputLeaf::Regex { .. } => {
                return Err(SearchError::Query("there are no regular expressions; put /…/ in double quotes".into()));
            }
        }))
    }

    fn literal(&mut self, literal: UserInputLiteral) -> Result<Option<Boxed>> {
        if literal.delimiter == Delimiter::None {
            syntax::check_word(&literal.phrase)?;
        }
        let is_prefix = literal.prefix || literal.delimiter == Delimiter::None && literal.phrase.ends_with('*');
        let mut words = Vec::new();
        Words::new(&literal.phrase).process(&mut |word| words.push((word.position, word.text.clone())));
        let text = |name| phrase(name, &words, literal.slop, is_prefix);
        let query = match &literal.field_name {
            None if words.is_empty() => return Ok(None),
            None => {
                let names = self.columns.iter().filter(|(_, kind)| kind.has_words()).map(|(name, _)| *name);
                Box::new(BooleanQuery::union(BTreeSet::from_iter(names).into_iter().map(text).collect()))
            }
            Some(name) => {
                let value = UserInputBound::Inclusive(literal.phrase.clone());
                let find = |column: Column<'a>| match column.1.has_words() {
                    true => Some(text(column.0)),
                    false => range(column, &value, &value),
                };
                self.any_column(name, find)?
            }
        };
        // The words of a phrase with slop may stand apart.
        for words in words.chunks(if literal.slop > 0 { 1 } else { words.len().max(1) }) {
            let column = literal.field_name.as_deref().map(str::to_lowercase);
            self.phrases.push(Phrase {
                column,
                words: words.iter().map(|(_, word)| word.clone()).collect(),
                is_prefix,
            });
        }
        Ok(Some(query))
    }

    /// Asks each column called `name`, in any case. `query` gives `None` for a column that cannot answer.
    fn any_column(&self, name: &str, query: impl Fn(Column<'a>) -> Option<Boxed>) -> Result<Boxed> {
        let wanted = name.to_lowercase();
        let columns: Vec<_> = self.columns.iter().filter(|(name, _)| name.to_lowercase() == wanted).copied().collect();
        let queries: Vec<_> = columns.iter().copied().filter_map(query).collect();
        let holds = match columns.first() {
            _ if !queries.is_empty() => return Ok(Box::new(BooleanQuery::union(queries))),
            // Before the first copy, no name is wrong.
            None if self.columns.is_empty() => return Ok(Box::new(EmptyQuery)),
            None => {
                let known = BTreeSet::from_iter(self.columns.iter().map(|(name, _)| name.to_string()));
                return Err(SearchError::UnknownColumn { name: name.into(), known: known.into_iter().collect() });
            }
            Some((_, Kind::Text | Kind::Json)) => "text, which has no ranges; give a word, or its start and a *",
            Some((_, Kind::Number)) => "numbers; give one such as 12 or -0.5",
            Some((_, Kind::Date)) => "dates; give one such as 2024-01-31, or >=2024-01-31T08:30:00",
            Some((_, Kind::Time)) => "times; give one such as \"08:30:00\", or >=08:30",
            Some((_, Kind::Bytes)) => "bytes, which are stored but cannot be searched; use another column",
        };
        Err(SearchError::Query(format!("column {name:?} holds {holds}")))
    }
}

fn phrase(column: &str, words: &[(usize, String)], slop: u32, is_prefix: bool) -> Boxed {
    let term = |(position, word): &(usize, String)| (*position, Term::from_field_text(WORDS, &(label(column) + word)));
    let mut terms: Vec<_> = words.iter().map(term).collect();
    match (terms.len(), is_prefix) {
        (0, _) => Box::new(EmptyQuery),
        (1, false) => Box::new(TermQuery::new(terms.remove(0).1, IndexRecordOption::WithFreqs)),
        (1, true) => starting_with(WORDS, terms[0].1.serialized_value_bytes()),
        (_, false) => Box::new(PhraseQuery::new_with_offset_and_slop(terms, slop)),
        (_, true) => {
            let mut query = PhrasePrefixQuery::new_with_offset(terms);
            query.set_max_expansions(MAX_EXPANSIONS);
            Box::new(query)
        }
    }
}

fn range((name, kind): Column<'_>, lower: &UserInputBound, upper: &UserInputBound) -> Option<Boxed> {
    use UserInputBound::{Exclusive, Inclusive, Unbounded};
    let start = |bound: &UserInputBound| {
        let value = match bound {
            Inclusive(text) | Exclusive(text) => ordered::parse(kind, text)?,
            Unbounded => vec![ordered::tag(kind)],
        };
        Some([label(name).into_bytes(), value].concat())
    };
    let (from, to) = (start(lower)?, start(upper)?);
    let from = if matches!(lower, Exclusive(_)) { after_all_starting_with(from) } else { from };
    let to = if matches!(upper, Exclusive(_)) { to } else { after_all_starting_with(to) };
    matches!(kind, Kind::Number | Kind::Date | Kind::Time).then(|| between(VALUES, &from, &to))
}

fn starting_with(field: Field, start: &[u8]) -> Boxed {
    between(field, start, &after_all_starting_with(start.to_vec()))
}

fn after_all_starting_with(mut start: Vec<u8>) -> Vec<u8> {
    while start.pop_if(|byte| *byte == u8::MAX).is_some() {}
    *start.last_mut().expect("a label ends in a NUL") += 1;
    start
}

fn between(field: Field, from: &[u8], before: &[u8]) -> Boxed {
    if from >= before {
        return Box::new(EmptyQuery);
    }
    let [from, before] = [from, before].map(|bytes| Term::from_field_bytes(field, bytes));
    Box::new(InvertedIndexRangeQuery::new(Bound::Included(from), Bound::Excluded(before)))
}
