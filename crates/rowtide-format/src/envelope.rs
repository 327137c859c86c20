//! The envelope around a change's rows. What many changes share is encoded once.

use std::io::{self, Write};
use std::sync::Arc;

use foldhash::HashMap;
use rowtide_model::{Action, Batch, Change, Event, Op, Origin, Row, Table, TableName};

use crate::json::Json;
use crate::{action, value};

/// Small enough to stay in the processor's cache on its way out.
const WRITE_BYTES: usize = 128 << 10;

/// Encodes events as Debezium's JSON messages, without the `schema` block.
#[derive(Debug)]
pub struct DebeziumEncoder {
    /// `,"source":{` and its fields up to the name `ts_ms`.
    source_start: Vec<u8>,
    tables: Vec<EncodedTable>,
    table_numbers: HashMap<TableName, usize>,
    /// The `source` block of the last change, on either side of its `row`.
    source: Source,
    /// From the name `ts_ms` to the end of the line.
    end: Vec<u8>,
    lines: Vec<u8>,
}

#[derive(Debug)]
struct EncodedTable {
    table: Arc<Table>,
    name: Vec<u8>,
    /// `{"id":` or `,"total":`, and whether the column is in the key.
    columns: Vec<(Vec<u8>, bool)>,
}

#[derive(Debug, Default)]
struct Source {
    before_row: Vec<u8>,
    after_row: Vec<u8>,
}

impl DebeziumEncoder {
    /// `name` is the logical name of the source, for `source.name`.
    pub fn new(name: &str) -> Self {
        let mut source_start = Vec::new();
        source_start.raw(",\"source\":{\"version\":").string(env!("CARGO_PKG_VERSION"));
        source_start.raw(",\"connector\":\"mysql\",\"name\":").string(name).raw(",\"ts_ms\":");
        let (source, end, lines) = Default::default();
        Self { source_start, tables: Vec::new(), table_numbers: HashMap::default(), source, end, lines }
    }

    /// Writes a line for each change, an `m` line for each match of a foreign key action, and a `t` line wherever a consumer must forget a table's rows.
    /// Each call of `out.write_all` is given whole lines.
    pub fn write_lines(&mut self, batch: &Batch, out: &mut impl Write) -> io::Result<()> {
        self.lines.clear();
        self.stamp();
        // Within one batch, changes with the same address of their origin have the same table too.
        let mut group: Option<(&Origin, bool, usize)> = None;
        for event in batch.events() {
            match event {
                Event::Change(change) => {
                    let is_copied = change.op == Op::Read;
                    let table = match group {
                        Some((origin, copied, table)) if std::ptr::eq(origin, change.origin) && copied == is_copied => {
                            table
                        }
                        _ => {
                            let table = self.table_number(change.table);
                            self.source.set(&self.source_start, &self.tables[table].name, change.origin, is_copied);
                            group.insert((change.origin, is_copied, table)).2
                        }
                    };
                    self.change(&change, table);
                }
                Event::Action(action) => {
                    self.action(action);
                    group = None;
                }
                Event::CopyStart { table, replaces: true, origin } => {
                    self.truncate(&table.name, origin);
                    group = None;
                }
                Event::Dropped(name, origin) | Event::Deselected(name, origin) => {
                    self.truncate(name, origin);
                    group = None;
                }
                _ => {}
            }
            if self.lines.len() >= WRITE_BYTES {
                out.write_all(&self.lines)?;
                self.lines.clear();
            }
        }
        out.write_all(&self.lines)?;
        self.lines.clear();
        self.lines.shrink_to(8 * WRITE_BYTES);
        Ok(())
    }

    fn stamp(&mut self) {
        let now = jiff::Timestamp::now();
        self.end.clear();
        self.end.raw("\",\"ts_ms\":").integer(now.as_millisecond()).raw(",\"ts_us\":").integer(now.as_microsecond());
        self.end.raw(",\"ts_ns\":").integer(now.as_nanosecond()).raw("}\n");
    }

    #[inline]
    fn change(&mut self, change: &Change<'_>, table: usize) {
        let table = &self.tables[table];
        table.write_row(change.before, self.lines.raw("{\"before\":"));
        table.write_row(change.after, self.lines.raw(",\"after\":"));
        let op = match change.op {
            Op::Read => b'r',
            Op::Create => b'c',
            Op::Update => b'u',
            Op::Delete => b'd',
        };
        self.finish_line(change.index, op);
    }

    fn action(&mut self, action: &Action) {
        self.source.set(&self.source_start, &encode_name(&action.steps[0].table.name), &action.origin, false);
        for found in action.matches() {
            action::write(&action.steps, &found, self.lines.raw("{\"before\":null,\"after\":null,\"message\":"));
            self.finish_line(0, b'm');
        }
    }

    fn truncate(&mut self, table: &TableName, origin: &Origin) {
        self.source.set(&self.source_start, &encode_name(table), origin, false);
        self.lines.raw("{\"before\":null,\"after\":null");
        self.finish_line(0, b't');
    }

    #[inline]
    fn finish_line(&mut self, row: u32, op: u8) {
        self.lines.raw(&self.source.before_row).integer(row).raw(&self.source.after_row).raw([op]).raw(&self.end);
    }

    fn table_number(&mut self, table: &Arc<Table>) -> usize {
        match self.table_numbers.get(&table.name) {
            Some(&number) => {
                if !Arc::ptr_eq(&self.tables[number].table, table) {
                    self.tables[number] = EncodedTable::new(table);
                }
                number
            }
            None => {
                self.tables.push(EncodedTable::new(table));
                *self.table_numbers.entry(table.name.clone()).or_insert(self.tables.len() - 1)
            }
        }
    }
}

fn encode_name(name: &TableName) -> Vec<u8> {
    let mut json = Vec::new();
    json.raw(",\"db\":").string(&name.database).raw(",\"table\":").string(&name.table);
    json
}

impl EncodedTable {
    fn new(table: &Arc<Table>) -> Self {
        let columns = table.columns.iter().enumerate().map(|(index, column)| {
            let mut json = Vec::new();
            json.raw(if index == 0 { "{" } else { "," }).string(&column.name).raw(":");
            (json, table.key.contains(&index))
        });
        Self { table: table.clone(), name: encode_name(&table.name), columns: columns.collect() }
    }

    fn write_row(&self, row: Option<Row<'_>>, out: &mut Vec<u8>) {
        let Some(row) = row else { return out.extend_from_slice(b"null") };
        for ((value, (name, in_key)), column) in row.values().zip(&self.columns).zip(&self.table.columns) {
            value::write(value, &column.ty, *in_key, out.raw(name));
        }
        out.raw("}");
    }
}

impl Source {
    #[inline]
    fn set(&mut self, start: &[u8], table: &[u8], origin: &Origin, is_copied: bool) {
        let out = &mut self.before_row;
        out.clear();
        out.raw(start).integer(origin.unix_micros / 1000);
        out.raw(if is_copied { ",\"snapshot\":\"true\"" } else { ",\"snapshot\":\"false\"" });
        out.raw(table).raw(",\"server_id\":").integer(origin.server_id).raw(",\"gtid\":");
        match &origin.gtid {
            Some(gtid) => {
                out.string(&gtid.source).pop();
                out.raw(gtid.separator()).integer(gtid.number).raw("\"")
            }
            None => out.raw("null"),
        };
        out.raw(",\"file\":")
            .string(&origin.position.file)
            .raw(",\"pos\":")
            .integer(origin.position.offset)
            .raw(",\"row\":");

        let out = &mut self.after_row;
        out.clear();
        match origin.thread {
            Some(thread) => out.raw(",\"thread\":").integer(thread),
            None => out.raw(",\"thread\":null"),
        };
        out.raw(",\"query\":null},\"transaction\":null,\"op\":\"");
    }
}
