//! Finds the file in which a user's GTID set ends.

use rowtide_model::Position;

use crate::Error;
use crate::server::{Server, Session, sql};
use crate::state::GtidSet;

/// The start of the last file before which all transactions are in the set that `text` spells, and the set.
pub(super) async fn find_file(
    server: &Server,
    session: &mut Session,
    text: &str,
) -> Result<(Position, GtidSet), Error> {
    let history = server.history(session).await?;
    let (named, set) = if server.dialect.is_mariadb {
        let named = GtidSet::parse(text).ok_or_else(|| refuse("MariaDB's are written as 0-1-500,1-2-7"))?;
        let set = history.gtids.up_to(&named);
        (named, set)
    } else {
        // The server checks the text, and prints it in one form.
        let named = match session.gtids(&format!("GTID_SUBTRACT({}, '')", sql::string(text))).await {
            Err(Error::Source { message, .. }) => return Err(refuse(&message)),
            named => named?,
        };
        (named.clone(), named)
    };
    if history.is_anonymous {
        return Err(refuse("the source does not have gtid_mode=ON"));
    }
    if !named.is_subset(&history.gtids) {
        return Err(refuse("the source lacks some of its transactions"));
    }
    let is_logged = session.purged_gtids().await?.is_subset(&set);
    match session.find_file(|earlier| earlier.is_subset(&set)).await? {
        Some((start, _)) if is_logged => Ok((start, set)),
        _ => Err(refuse("the source has purged transactions that are not in it")),
    }
}

fn refuse(cause: &str) -> Error {
    Error::setup(format!("cannot start after the GTID set: {cause}"), "correct it, or start with a copy")
}
