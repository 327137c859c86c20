//! All that a copy asks of the source. The rest of this module does no I/O, so a simulation can drive it.

use std::sync::Arc;

use async_trait::async_trait;
use rowtide_model::{Position, TableName};

use super::group::{self, SmallTable};
use super::paging::Paging;
use super::step::{Fault, Steps};
use super::{CopyLimits, Key, paged, whole};
use crate::Error;
use crate::server::{Description, Server, describe};
use crate::state::Schema;

#[async_trait]
pub(crate) trait Tables: Send + Sync {
    async fn log_end(&self) -> Result<Position, Error>;

    /// `None` if there is no such table.
    async fn describe(&self, name: &TableName, keyless: bool) -> Result<Option<Description>, Error>;

    /// Sends the rows as chunks if there is a way to page them, and otherwise whole.
    async fn read(&self, read: Read, steps: &Steps) -> Result<(), Fault>;

    /// Reads those of the tables that are small, and whose every change is in the log. It may leave out any.
    async fn read_group(&self, names: Vec<TableName>) -> Vec<SmallTable>;

    /// For each key, whether it comes no later than `bound`.
    async fn are_up_to(&self, paging: &Paging, keys: &[&Key], bound: &Key) -> Result<Vec<bool>, Error>;

    /// Hears that there is nothing left to copy.
    async fn rest(&self);
}

/// The rows of a table after a cursor.
pub(crate) struct Read {
    pub(crate) schema: Arc<Schema>,
    pub(crate) paging: Option<Arc<Paging>>,
    pub(crate) cursor: Option<Key>,
    /// The tables whose foreign key actions reach it.
    pub(crate) ancestors: Vec<TableName>,
}

pub(crate) struct ServerTables {
    pub(crate) server: Arc<Server>,
    pub(crate) limits: CopyLimits,
}

#[async_trait]
impl Tables for ServerTables {
    async fn log_end(&self) -> Result<Position, Error> {
        let mut session = self.server.session().await?;
        let end = session.log_end().await?;
        self.server.give_back(session);
        Ok(end)
    }

    async fn describe(&self, name: &TableName, keyless: bool) -> Result<Option<Description>, Error> {
        let mut session = self.server.session().await?;
        let description = describe(&self.server, &mut session, name, keyless).await?;
        self.server.give_back(session);
        Ok(description)
    }

    async fn read(&self, Read { schema, paging, cursor, ancestors }: Read, steps: &Steps) -> Result<(), Fault> {
        let server = self.server.clone();
        match paging {
            Some(paging) => paged::read(server, schema, paging, cursor, ancestors, self.limits, steps).await,
            None => whole::read(&server, &schema, &ancestors, steps).await,
        }
    }

    async fn read_group(&self, names: Vec<TableName>) -> Vec<SmallTable> {
        group::read(self, names).await.unwrap_or_default()
    }

    async fn are_up_to(&self, paging: &Paging, keys: &[&Key], bound: &Key) -> Result<Vec<bool>, Error> {
        paging.are_up_to(&self.server, keys, bound).await
    }

    async fn rest(&self) {
        self.server.designs.clear();
        self.server.close_idle_sessions().await;
    }
}
