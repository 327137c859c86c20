//! Asks the server which transactions it has, and where its log holds them.

use rowtide_model::Position;

use super::session::{first_row, odd_answer};
use super::{Server, Session, sql};
use crate::Error;
use crate::state::{GtidSet, History};

impl Server {
    /// All that the server has committed.
    pub(crate) async fn history(&self, session: &mut Session) -> Result<History, Error> {
        let is_mariadb = self.dialect.is_mariadb;
        let gtids = session.gtids(if is_mariadb { "@@GLOBAL.gtid_binlog_state" } else { "@@GLOBAL.gtid_executed" });
        Ok(History { gtids: gtids.await?, is_anonymous: !is_mariadb && !self.has_gtids, witness: None })
    }
}

impl Session {
    /// The set that an expression gives.
    pub(crate) async fn gtids(&mut self, expression: &str) -> Result<GtidSet, Error> {
        GtidSet::parse(first_row(self.query(&format!("SELECT {expression}")).await?)?.text(0)).ok_or_else(odd_answer)
    }

    /// The transactions that the server has committed, but that its log does not hold. MariaDB does not tell.
    pub(crate) async fn purged_gtids(&mut self) -> Result<GtidSet, Error> {
        self.gtids(if self.connection.is_mariadb() { "''" } else { "@@GLOBAL.gtid_purged" }).await
    }

    /// The start of the last file for which `is_early_enough` holds of the transactions before it, and those.
    pub(crate) async fn find_file(
        &mut self,
        is_early_enough: impl Fn(&GtidSet) -> bool,
    ) -> Result<Option<(Position, GtidSet)>, Error> {
        for file in self.query("SHOW BINARY LOGS").await?.iter().rev() {
            let events = self.query(&format!("SHOW BINLOG EVENTS IN {} LIMIT 3", sql::string(file.text(0)))).await?;
            let list = events.iter().find(|event| matches!(event.text(2), "Previous_gtids" | "Gtid_list"));
            let earlier = GtidSet::parse(list.map_or("", |event| event.text(5))).ok_or_else(odd_answer)?;
            if is_early_enough(&earlier) {
                return Ok(Some((Position::start_of(file.text(0)), earlier)));
            }
        }
        Ok(None)
    }

    /// How many RESET statements the server has run since it started.
    pub(super) async fn resets(&mut self) -> Result<String, Error> {
        Ok(first_row(self.query("SHOW GLOBAL STATUS LIKE 'Com_reset'").await?)?.text(1).into())
    }
}
