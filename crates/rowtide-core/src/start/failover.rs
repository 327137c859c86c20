//! Finds a checkpoint's place in the log of another server, by the ids of the transactions that were delivered.
//!
//! The place is the end of the last of them. If that server logged another transaction before it, the two logs
//! disagree about the order, and the tables of that transaction are copied again.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::Error;
use crate::actors::scan::scan;
use crate::server::Server;
use crate::state::{GtidSet, History, Mark, State};
use crate::stream::{Assembly, Outcome, Transaction, ddl};

const OUT_OF_ORDER: &str = "the new source has logged its changes in another order than the old one";

/// Moves the state to `server`, or fails with [`Error::LogLost`].
pub(super) async fn relocate(server: &Arc<Server>, state: &mut State) -> Result<(), Error> {
    let lost = |cause: &str| Error::LogLost(format!("it is from another server, and {cause}"));
    let History { gtids: delivered, is_anonymous, witness } = state.progress.history.clone();
    let is_mariadb = server.dialect.is_mariadb;
    let mut session = server.session().await?;
    let (there, purged) = (server.history(&mut session).await?, session.purged_gtids().await?);
    let needed = if is_mariadb { delivered.newest_of_each_domain() } else { delivered.clone() };
    if is_anonymous || there.is_anonymous || delivered.is_empty() {
        return Err(lost("GTIDs are not on for both"));
    }
    if !needed.is_subset(&there.gtids) {
        return Err(lost("this one lacks transactions that were delivered"));
    }
    if !purged.is_subset(&delivered) {
        return Err(lost("this one has purged transactions that were not delivered, perhaps some of its own"));
    }
    let witness = witness.filter(|witness| !purged.contains(&witness.source, witness.number));
    let is_early_enough = |earlier: &GtidSet| {
        earlier.is_subset(&delivered) && !witness.as_ref().is_some_and(|it| earlier.contains(&it.source, it.number))
    };
    let file = session.find_file(is_early_enough).await?;
    let (start, mut earlier) = file.ok_or_else(|| lost("the log of this one does not reach back far enough"))?;
    earlier.extend(&purged);
    let end = session.log_end().await?;
    server.give_back(session);

    let (mut seen, mut witnessed) = (History { gtids: earlier, ..History::default() }, None);
    let (mut strangers, mut found) = (Transaction::default(), None);
    let visit = |outcome, assembly: &Assembly, mark: &Mark| {
        let (transaction, gtid) = (&assembly.transaction, assembly.transaction.origin.gtid.as_ref());
        if outcome != Outcome::Between {
            seen.add(gtid, None);
            if !gtid.is_some_and(|gtid| delivered.contains(&gtid.source, gtid.number)) {
                strangers.gaps.extend(transaction.touched_tables().map(|gap| (gap, OUT_OF_ORDER)));
            }
        }
        if let (Some(gtid), Some(witness)) = (gtid, &witness)
            && (&gtid.source, gtid.number) == (&witness.source, witness.number)
        {
            witnessed = transaction.unix_seconds.map(|time| time == witness.unix_seconds);
        }
        found = needed.is_subset(&seen.gtids).then(|| (mark.clone(), assembly.prepared()));
        if found.is_none() && mark.position < end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mut assembly = Assembly::new(server.names, server.dialect);
    assembly.notes_tables = true;
    scan(server, &start, &mut assembly, visit).await?;

    // A MySQL id holds a UUID, but the ids of unrelated MariaDB servers are alike.
    let found = found.filter(|_| witnessed.unwrap_or(!is_mariadb));
    let (mark, prepared) = found.ok_or_else(|| lost("this one cannot be shown to have the same transactions"))?;
    tracing::warn!("the source is another server now; going on at {}, as its GTIDs allow", mark.position);
    let progress = &mut state.progress;
    (progress.server, progress.mark, progress.prepared) = (server.uuid.clone(), mark, prepared);
    progress.history.gtids.extend(&seen.gtids);
    ddl::apply_gaps(&strangers, &server.selection, state);
    Ok(())
}
