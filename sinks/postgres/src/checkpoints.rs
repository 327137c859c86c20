//! The checkpoint, in `rowtide.checkpoints` and `rowtide.blobs`.

use std::collections::HashSet;

use rowtide_core::{Blob, Checkpoint};

use crate::error::{Error, Result};
use crate::names::literal;
use crate::session::Session;

pub struct Checkpoints {
    sink: String,
    stored_blobs: HashSet<String>,
    last: Option<Checkpoint>,
}

impl Checkpoints {
    /// Also gives the stored checkpoint, if there is one.
    pub async fn load(session: &mut Session, sink: &str) -> Result<(Self, Option<Checkpoint>)> {
        let head = sqlx::query_scalar("SELECT head FROM rowtide.checkpoints WHERE sink = $1").bind(sink);
        let head: Option<String> = head.fetch_optional(session.connection()).await?;
        let blobs = sqlx::query_as("SELECT name, content FROM rowtide.blobs WHERE sink = $1").bind(sink);
        let blobs: Vec<(String, String)> = blobs.fetch_all(session.connection()).await?;
        let (stored_blobs, texts): (_, Vec<_>) = blobs.into_iter().unzip();
        let checkpoint = head.map(|head| Checkpoint::restore(&head, texts)).transpose().map_err(|error| {
            Error::fatal(error.to_string(), "it is this sink's rows of rowtide.checkpoints and rowtide.blobs")
        })?;
        Ok((Self { sink: sink.to_owned(), stored_blobs, last: None }, checkpoint))
    }

    /// Stores `checkpoint` and commits the transaction.
    pub async fn commit(&mut self, session: &mut Session, checkpoint: &Checkpoint) -> Result<()> {
        if !self.last.as_ref().is_some_and(|last| std::ptr::eq(last.blobs(), checkpoint.blobs())) {
            self.store_blobs(session, checkpoint.blobs()).await?;
            self.last = Some(checkpoint.clone());
        }
        let (sink, head) = (literal(&self.sink), literal(&checkpoint.head()));
        let store_head = format!(
            "INSERT INTO rowtide.checkpoints VALUES ({sink}, {head})
             ON CONFLICT (sink) DO UPDATE SET head = excluded.head"
        );
        session.commit_with(&store_head).await
    }

    async fn store_blobs(&mut self, session: &mut Session, blobs: &[Blob]) -> Result<()> {
        let listed: HashSet<&str> = blobs.iter().map(Blob::name).collect();
        let spare: Vec<String> = self.stored_blobs.extract_if(|name| !listed.contains(name.as_str())).collect();
        let new = blobs.iter().filter(|blob| self.stored_blobs.insert(blob.name().to_owned()));
        let (names, texts): (Vec<_>, Vec<_>) = new.map(|blob| (blob.name(), blob.text())).unzip();
        if spare.is_empty() && names.is_empty() {
            return Ok(());
        }
        session.begin().await?;
        let replace = "WITH spare AS (DELETE FROM rowtide.blobs WHERE sink = $1 AND name = ANY($2))
                       INSERT INTO rowtide.blobs SELECT $1, unnest($3), unnest($4)";
        sqlx::query(replace).bind(&self.sink).bind(spare).bind(names).bind(texts).execute(session.connection()).await?;
        Ok(())
    }
}
