//! Where a lane starts to read: at its checkpoint, at the same point of another server's log, at the end of the
//! log, or where a sink that wants no copy has chosen.

mod chosen;
mod failover;
mod gtids;
mod resume;

pub(crate) use chosen::without_copy;
pub(crate) use resume::{Resumed, resume};
