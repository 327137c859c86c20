//! The checkpoint, in `rowtide.checkpoints` and `rowtide.blobs`.

use std::collections::HashSet;

use rowtide_core::{Blob, Checkpoint};

use crate::error::{Error, Result};
use crate::names::literal;
use crate::session::Session;

const NOT_NULL_VIOLATION: &str = "23502";

pub struct Checkpoints {
    sink: String,
    /// The stored head, as SQL.
    stored_head: String,
    /// The stored checkpoint. Blobs that it does not list may be there too, and may be damaged.
    stored: Option<Checkpoint>,
}

impl Checkpoints {
    /// Also gives the stored checkpoint, if there is one.
    pub async fn load(session: &mut Session, sink: &str) -> Result<(Self, Option<Checkpoint>)> {
        let head = sqlx::query_scalar("SELECT head FROM rowtide.checkpoints WHERE sink = $1").bind(sink);
        let head: Option<String> = head.fetch_optional(session.connection()).await?;
        let blobs = sqlx::query_scalar("SELECT content FROM rowtide.blobs WHERE sink = $1").bind(sink);
        let blobs: Vec<String> = blobs.fetch_all(session.connection()).await?;
        let stored_head = head.as_deref().map_or("NULL".to_owned(), literal);
        let stored = head.map(|head| Checkpoint::restore(&head, blobs)).transpose().map_err(|error| {
            Error::fatal(error.to_string(), "it is this sink's rows of rowtide.checkpoints and rowtide.blobs")
        })?;
        Ok((Self { sink: sink.to_owned(), stored_head, stored: stored.clone() }, stored))
    }

    /// Stores `checkpoint` and commits the transaction, unless someone has changed the stored one. A dump can be
    /// restored under an open session, and the changes since then must not be skipped.
    pub async fn commit(&mut self, session: &mut Session, checkpoint: &Checkpoint) -> Result<()> {
        self.store_blobs(session, checkpoint.blobs()).await?;
        let (sink, head, expected) = (literal(&self.sink), literal(&checkpoint.head()), &self.stored_head);
        let stored = format!("SELECT head FROM rowtide.checkpoints WHERE sink = {sink} FOR UPDATE");
        let store_head = format!(
            "INSERT INTO rowtide.checkpoints
             VALUES ({sink}, CASE WHEN ({stored}) IS NOT DISTINCT FROM {expected} THEN {head} END)
             ON CONFLICT (sink) DO UPDATE SET head = excluded.head"
        );
        session.commit_with(&store_head).await.map_err(|error| match (error.code(), error.table()) {
            (NOT_NULL_VIOLATION, Some("rowtide.checkpoints")) => {
                Error::retryable("the stored checkpoint was restored or deleted", "the sink goes on from what is there")
            }
            _ => error,
        })?;
        (self.stored_head, self.stored) = (head, Some(checkpoint.clone()));
        Ok(())
    }

    async fn store_blobs(&self, session: &mut Session, blobs: &[Blob]) -> Result<()> {
        let stored = self.stored.as_ref().map_or(&[][..], Checkpoint::blobs);
        if stored.iter().map(Blob::name).eq(blobs.iter().map(Blob::name)) {
            return Ok(());
        }
        let listed: Vec<_> = blobs.iter().map(Blob::name).collect();
        let mut known: HashSet<_> = stored.iter().map(Blob::name).collect();
        let new = blobs.iter().filter(|blob| known.insert(blob.name()));
        let (names, texts): (Vec<_>, Vec<_>) = new.map(|blob| (blob.name(), blob.text())).unzip();
        session.begin().await?;
        let replace = "WITH spare AS (DELETE FROM rowtide.blobs WHERE sink = $1 AND name <> ALL($2))
                       INSERT INTO rowtide.blobs SELECT $1, unnest($3), unnest($4)
                       ON CONFLICT (sink, name) DO UPDATE SET content = excluded.content";
        sqlx::query(replace)
            .bind(&self.sink)
            .bind(listed)
            .bind(names)
            .bind(texts)
            .execute(session.connection())
            .await?;
        Ok(())
    }
}
