//! Actions that wait, so that those of many small transactions share their statements.
//!
//! They run after all pending changes. That is their true place as long as no later change of their tables is among
//! those, and as long as the actions that wait together give the same rows in any order.

use std::sync::Arc;

use rowtide_core::{Action, Change, Effect, Op, Step};

use super::Cascade;
use crate::error::Result;
use crate::registry::Target;
use crate::session::Session;

/// Bounds the memory, and the work for each change.
const MAX_CASCADES: usize = 32;

#[derive(Default)]
pub struct Waiting {
    cascades: Vec<Cascade>,
    is_due: bool,
}

impl Waiting {
    /// Whether the actions must run before `change` becomes pending.
    ///
    /// A delete by key may overtake them: its row was still there after them, so they did not delete it.
    #[inline]
    pub fn must_precede(&self, change: &Change<'_>) -> bool {
        let may_overtake = change.op == Op::Delete && !change.table.key.is_empty();
        !may_overtake && self.steps().any(|step| step.table.name == change.table.name)
    }

    pub fn has(&self, steps: &Arc<[Step]>) -> bool {
        self.cascades.iter().any(|cascade| cascade.is_of(steps))
    }

    /// Whether an action with `steps` may wait together with those that do.
    pub fn admits(&self, steps: &[Step]) -> bool {
        self.cascades.len() < MAX_CASCADES
            && steps.iter().all(|new| self.steps().chain(steps).all(|other| commute(new, other)))
    }

    /// Adds a cascade that it admits, or else the only one.
    pub fn add(&mut self, cascade: Cascade) {
        self.is_due |= !self.admits(cascade.steps());
        self.cascades.push(cascade);
    }

    /// Adds the matches of an action whose steps it has.
    pub async fn push(&mut self, action: &Action) -> Result<()> {
        let cascade = self.cascades.iter_mut().find(|cascade| cascade.is_of(&action.steps)).expect("it was added");
        cascade.push(action).await?;
        self.is_due |= cascade.has_doubtful_matches();
        Ok(())
    }

    /// Whether the actions must run before the next event.
    pub fn is_due(&self) -> bool {
        self.is_due
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.cascades.iter().flat_map(Cascade::targets)
    }

    pub async fn run(&mut self, session: &mut Session) -> Result<()> {
        for cascade in std::mem::take(self).cascades {
            cascade.run(session).await?;
        }
        Ok(())
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.cascades.iter().flat_map(Cascade::steps)
    }
}

/// Whether two steps leave the same rows in either order, whatever their matches.
fn commute(a: &Step, b: &Step) -> bool {
    let spares = |step: &Step, other: &Step| match step.effect {
        Effect::Delete => true,
        Effect::SetNull if step.then.is_empty() => {
            let mut read = other.columns.iter().chain(other.then.iter().flat_map(|next| &next.columns));
            (step.effect, &step.columns) == (other.effect, &other.columns)
                || !read.any(|column| step.columns.contains(column))
        }
        Effect::SetNull | Effect::Set => false,
    };
    a.table.name != b.table.name || (spares(a, b) && spares(b, a))
}
