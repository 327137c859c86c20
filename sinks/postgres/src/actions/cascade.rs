//! Runs the steps of an action, level by level.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::TryStreamExt;
use rowtide_core::{Action, Effect, Step};
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Row};

use super::matches::{self, Matches};
use super::step::StepSql;
use crate::arrays::Parameters;
use crate::encode::{Encoder, NULL, field};
use crate::error::{Error, HOW_TO_MEND_ROW, Result};
use crate::layout::Column;
use crate::registry::Target;
use crate::session::Session;
use crate::{foreign_keys, search};

/// The steps that some actions share, and the matches of those actions.
pub struct Cascade {
    steps: Arc<[Step]>,
    /// One for each step.
    targets: Vec<Arc<Target>>,
    matches: Matches,
    /// The old values of matches that have a stand-in, or what looks like one. They must select no row.
    doubtful: Matches,
}

/// Steps that are still to run, by their positions, with their matches.
type Queue = VecDeque<(usize, Matches)>;

impl Cascade {
    pub fn new(steps: Arc<[Step]>, targets: Vec<Arc<Target>>) -> Self {
        Self { steps, targets, matches: Matches::default(), doubtful: Matches::default() }
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().map(|target| &**target)
    }

    pub fn is_of(&self, steps: &Arc<[Step]>) -> bool {
        Arc::ptr_eq(&self.steps, steps) || self.steps == *steps
    }

    pub fn has_doubtful_matches(&self) -> bool {
        !self.doubtful.is_empty()
    }

    pub async fn push(&mut self, action: &Action) -> Result<()> {
        let first = self.sql(0);
        // In a key, every value that may be mistaken for another keeps its original.
        let as_key: Vec<_> =
            first.match_columns().into_iter().map(|column| Column { in_key: true, ..column }).collect();
        let (columns, mut encoder) = (first.columns, Encoder::default());
        for found in action.matches() {
            let encoded = encoder.push_values(found.old.iter().chain(&found.new).copied(), &as_key)?;
            if encoded.has_stand_ins() {
                let old = encoder.push_values(found.old, &columns)?;
                self.doubtful.push(encoder.fields(old)).await?;
            } else {
                self.matches.push(encoder.fields(encoded)).await?;
            }
            encoder.clear(usize::MAX);
        }
        Ok(())
    }

    pub async fn run(mut self, session: &mut Session) -> Result<()> {
        session.begin().await?;
        let failed = |error: Error, target: &Target| {
            error.context(format!("cannot follow a foreign key action in table {}", target.source))
        };
        self.check_doubtful(session).await.map_err(|error| failed(error, &self.targets[0]))?;
        let mut queue = Queue::from([(0, std::mem::take(&mut self.matches))]);
        while let Some((at, matches)) = queue.pop_front() {
            if !matches.is_empty() {
                let done = self.run_step(session, at, matches, &mut queue).await;
                done.map_err(|error| failed(error, &self.targets[at]))?;
            }
        }
        Ok(())
    }

    fn sql(&self, at: usize) -> StepSql<'_> {
        StepSql::new(&self.steps[at], &self.targets[at])
    }

    async fn check_doubtful(&mut self, session: &mut Session) -> Result<()> {
        while let Some(chunk) = self.doubtful.take_chunk().await? {
            let first = self.sql(0);
            ensure_index(session, &first).await?;
            refuse_any_row(session, &first.rows_like_matches(), parameters(&first.columns, &chunk)?).await?;
        }
        Ok(())
    }

    async fn run_step(&self, session: &mut Session, at: usize, mut matches: Matches, queue: &mut Queue) -> Result<()> {
        let sql = self.sql(at);
        ensure_index(session, &sql).await?;
        let next: Vec<_> = sql.step.then.iter().map(|next| self.sql(next.step)).collect();
        let places: Vec<_> = sql.step.then.iter().map(|next| self.place_in(queue, next.step)).collect();
        let (columns, check, change) = (sql.match_columns(), sql.rows_with_stand_ins(), sql.change(&next, "true"));

        while let Some(chunk) = matches.take_chunk().await? {
            if let Some(check) = &check {
                refuse_any_row(session, check, parameters(&columns, &chunk)?).await?;
            }
            if session.is_careful {
                session.run_with(sql.lock(), parameters(&columns, &chunk)?.0).await?;
                session.mark().await?;
            }
            match change_rows(session, &change, parameters(&columns, &chunk)?, &next, &places, queue).await {
                Ok(is_complete) if is_complete || session.is_careful => {}
                Ok(_) => return Err(Error::missed_rows()),
                Err(error) => return Err(explain(session, &sql, parameters(&columns, &chunk)?, error).await),
            }
        }
        Ok(())
    }

    /// Where the matches for a step go. New values from one statement may be the old ones from the next, so those
    /// of [`Effect::Set`] stay apart.
    fn place_in(&self, queue: &mut Queue, step: usize) -> usize {
        let shared = queue.iter().position(|(queued, _)| *queued == step && self.steps[step].effect != Effect::Set);
        shared.unwrap_or_else(|| {
            queue.push_back((step, Matches::default()));
            queue.len() - 1
        })
    }
}

/// Runs a step's `change`, and queues the matches for each of `next` at its place. Says whether no row was missed.
async fn change_rows(
    session: &mut Session,
    change: &str,
    parameters: Parameters,
    next: &[StepSql<'_>],
    places: &[usize],
    queue: &mut Queue,
) -> Result<bool> {
    let mut rows = sqlx::query_with(AssertSqlSafe(change), parameters.0).fetch(session.connection());
    let (mut fields, mut is_complete) = (Vec::new(), false);
    while let Some(row) = rows.try_next().await? {
        is_complete = row.try_get(0)?;
        let mut first = 1;
        for (next, &place) in next.iter().zip(places) {
            if read_match(&row, first, next, &mut fields)? {
                queue[place].1.push(&fields).await?;
            }
            first += 1 + next.match_width();
        }
    }
    Ok(is_complete)
}

/// Adds the row to an error that rejects one. Only a careful session has the mark that the search needs.
async fn explain(session: &mut Session, sql: &StepSql<'_>, parameters: Parameters, error: Error) -> Error {
    if !error.rejects_row() {
        return error;
    }
    if !session.is_careful {
        return error.with_care("the sink runs it again to find the row");
    }
    let Target { relation, layout, source, .. } = sql.target;
    let search = async {
        session.undo().await?;
        search::in_relation(session, relation, layout.identity(), |only| sql.change(&[], only), parameters.0).await
    };
    search.await.ok().flatten().map_or(error, |rejected| rejected.in_table(source))
}

fn parameters(columns: &[Column], chunk: &[u8]) -> Result<Parameters> {
    Parameters::from_rows(columns, matches::split(chunk, columns.len()))
}

/// Says whether `row` is a match for `next`, by the flag at `first`, and if so puts the values after it in `fields`.
fn read_match(row: &PgRow, first: usize, next: &StepSql<'_>, fields: &mut Vec<u8>) -> Result<bool> {
    if !row.try_get::<bool, _>(first)? {
        return Ok(false);
    }
    fields.clear();
    for at in first + 1..=first + next.match_width() {
        match row.try_get_unchecked::<Option<&[u8]>, _>(at)? {
            Some(bytes) => field(fields, [bytes]),
            None => fields.extend(NULL),
        }
    }
    Ok(true)
}

/// A table gets its indexes at the end of its copy, unless an action needs one sooner.
async fn ensure_index(session: &mut Session, sql: &StepSql<'_>) -> Result<()> {
    let Target { relation, layout, indexed, .. } = sql.target;
    let indexed = || indexed.lock().expect("no holder panics");
    if !foreign_keys::key_serves(layout, &sql.columns) && !indexed().contains(&sql.step.columns) {
        foreign_keys::create_indexes(session, relation, std::slice::from_ref(&sql.columns)).await?;
        indexed().push(sql.step.columns.clone());
    }
    Ok(())
}

async fn refuse_any_row(session: &mut Session, select: &str, parameters: Parameters) -> Result<()> {
    let select = sqlx::query_scalar_with::<_, String, _>(AssertSqlSafe(select), parameters.0);
    let Some(row) = select.fetch_optional(session.connection()).await? else { return Ok(()) };
    let cause = format!("for the row {row}, it depends on a value that has a stand-in in Postgres, or looks like one");
    Err(Error::fatal(cause, HOW_TO_MEND_ROW))
}
