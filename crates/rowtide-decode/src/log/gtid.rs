//! The events that start a transaction.

use std::sync::Arc;

use rowtide_model::Gtid;

use super::{LogEvent, Opens};
use crate::DecodeError;
use crate::cursor::Cursor;

/// Remembers the last source of ids, so that a run of transactions shares one string.
#[derive(Debug, Default)]
pub(super) struct GtidReader {
    last: Option<([u8; 16], Arc<str>)>,
    last_of_mariadb: Option<([u64; 2], Arc<str>)>,
    /// Whether the next statement takes no effect.
    is_void: bool,
}

impl GtidReader {
    #[inline]
    pub(super) fn plain(&mut self, mut data: Cursor<'_>, has_id: bool) -> Result<LogEvent<'static>, DecodeError> {
        const LOGICAL_CLOCK: usize = 17;
        const ORIGINAL_TIME_FOLLOWS: u64 = 1 << 55;
        let (_flags, uuid, number) = (data.byte()?, data.array()?, data.number(8)?);
        // MySQL 5.7 writes no times. A replica writes its own, and then that of the first commit.
        let commit_micros = match data.take(LOGICAL_CLOCK).and_then(|_| data.number(7)) {
            Ok(time) if time & ORIGINAL_TIME_FOLLOWS != 0 => data.number(7)?,
            time => time.unwrap_or(0),
        };
        Ok(start(has_id.then(|| self.gtid(uuid, b"", number)), commit_micros))
    }

    /// Numbered fields of variable-length integers, of which those at their default may be left out.
    pub(super) fn tagged(&mut self, mut data: Cursor<'_>) -> Result<LogEvent<'static>, DecodeError> {
        let (_version, _size, _last_needed_field) = (varint(&mut data)?, varint(&mut data)?, varint(&mut data)?);
        let (mut uuid, mut number, mut tag, mut commit_micros) = ([0; 16], 0, &[][..], 0);
        while !data.0.is_empty() {
            match varint(&mut data)? {
                1 => uuid.iter_mut().try_for_each(|byte| varint(&mut data).map(|value| *byte = value as u8))?,
                // The lowest bit is a sign.
                2 => number = varint(&mut data)? >> 1,
                3 => tag = varint(&mut data).and_then(|length| data.take(length as usize))?,
                6 | 7 => commit_micros = varint(&mut data)?,
                0 | 4 | 5 => _ = varint(&mut data)?,
                _ => break,
            }
        }
        Ok(start(Some(self.gtid(uuid, tag, number)), commit_micros))
    }

    /// MariaDB's, which stands for BEGIN or XA START too.
    pub(super) fn mariadb(&mut self, mut data: Cursor<'_>, server_id: u32) -> Result<LogEvent<'static>, DecodeError> {
        const STANDS_ALONE: u8 = 1;
        const HAS_COMMIT_ID: u8 = 2;
        const PREPARES_XA: u8 = 0x40;
        const ENDS_XA: u8 = 0x80;
        const STARTS_OR_UNDOES_ALTER: u8 = 2 | 8;
        let (number, domain, flags) = (data.number(8)?, data.number(4)?, data.byte()?);
        data.take(if flags & HAS_COMMIT_ID == 0 { 0 } else { 8 })?;
        let xa_id = (flags & (PREPARES_XA | ENDS_XA) != 0).then(|| xa_id(&mut data)).transpose()?;
        // With `binlog_alter_two_phase` an ALTER is logged at its start too, and when it fails.
        self.is_void = data.byte().is_ok_and(|more_flags| more_flags & STARTS_OR_UNDOES_ALTER != 0);
        if self.is_void {
            return Ok(LogEvent::Other);
        }
        let opens = match xa_id {
            _ if flags & STANDS_ALONE != 0 => Opens::Nothing,
            Some(id) if flags & PREPARES_XA != 0 => Opens::Xa(id),
            _ => Opens::Transaction,
        };
        let key = [domain, server_id.into()];
        self.last_of_mariadb.take_if(|(last, _)| *last != key);
        let (_, source) = self.last_of_mariadb.get_or_insert_with(|| (key, format!("{domain}-{server_id}").into()));
        Ok(LogEvent::Start { gtid: Some(Gtid { source: source.clone(), number }), commit_micros: None, opens })
    }

    /// Whether the statement that comes now takes no effect.
    #[inline]
    pub(super) fn take_is_void(&mut self) -> bool {
        std::mem::take(&mut self.is_void)
    }

    fn gtid(&mut self, uuid: [u8; 16], tag: &[u8], number: u64) -> Gtid {
        let same = |(last, source): &&(_, Arc<str>)| *last == uuid && source.get(37..).unwrap_or("").as_bytes() == tag;
        if let Some((_, source)) = self.last.as_ref().filter(same) {
            return Gtid { source: source.clone(), number };
        }
        let mut source = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&uuid[group])).join("-");
        if !tag.is_empty() {
            source = format!("{source}:{}", tag.escape_ascii());
        }
        Gtid { source: self.last.insert((uuid, source.into())).1.clone(), number }
    }
}

#[inline]
fn start(gtid: Option<Gtid>, commit_micros: u64) -> LogEvent<'static> {
    LogEvent::Start { gtid, commit_micros: (commit_micros != 0).then_some(commit_micros as i64), opens: Opens::Nothing }
}

/// The id as XA statements spell it in the log.
fn xa_id(data: &mut Cursor<'_>) -> Result<String, DecodeError> {
    let (format, [global, branch]) = (u32::from_le_bytes(data.array()?), data.array()?);
    let (global, branch) = (hex::encode(data.take(global.into())?), hex::encode(data.take(branch.into())?));
    Ok(format!("X'{global}',X'{branch}',{format}"))
}

/// The low one-bits of the first byte count the bytes that follow.
fn varint(data: &mut Cursor<'_>) -> Result<u64, DecodeError> {
    let first = data.byte()?;
    match first.trailing_ones() {
        8 => data.number(8),
        more => Ok((data.number(more as usize)? << 8 | u64::from(first)) >> (more + 1)),
    }
}
