//! A stored checkpoint: its head and its blobs, a line each.
//!
//! The input is read as it is. Then its first line is taken for the progress and the others for blobs, under a head
//! with the right names and checksum.

use std::sync::Arc;

use rowtide_core::{Checkpoint, ForeignKey, Rule, TableName};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// What the engine can read, it can store and read again with no change.
pub fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (progress, blobs) = text.split_once('\n').unwrap_or((&text, ""));
    read(&text) | read(&format!("{}\n{blobs}", head(progress, blobs.lines())))
}

/// A head with the right checksum, that lists these blobs.
pub fn head<'a>(progress: &str, blobs: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = blobs.into_iter().map(|blob| hex::encode(&Sha256::digest(blob)[..12])).collect();
    let fields = format!(r#"{{"format":1,"progress":{progress},"sink_ahead":false,"blobs":{}"#, json!(names));
    format!(r#"{fields},"checksum":"{:08x}"}}"#, crc32fast::hash(fields.as_bytes()))
}

fn read(text: &str) -> bool {
    let Ok(written) = text.parse().and_then(|stored| Checkpoint::rewritten(Some(&stored))) else { return false };
    let text = written.to_string();
    assert!(!text.contains('\0'));
    let restored: Checkpoint = text.parse().unwrap();
    assert_eq!(restored, written);
    assert_eq!(Checkpoint::rewritten(Some(&restored)).unwrap(), written);
    true
}

/// The progress of a first start and of a copy, with tables in each phase.
pub fn seeds() -> Vec<Vec<u8>> {
    let first = Checkpoint::rewritten(None).unwrap();
    let fresh = serde_json::from_str::<Value>(&first.head()).unwrap()["progress"].take();
    let (mut copying, position) = (fresh.clone(), json!({"file": "binlog.000007", "offset": 1234}));
    copying["cursor"]["key"] = json!([{"number": -1}, {"text": "é\0"}, {"bytes": [0, 255]}]);
    copying["position"] = position;

    let mut seeds = vec![first.to_string().into_bytes(), fresh.to_string().into_bytes()];
    for mut table in crate::ddl::seeds().iter().step_by(6).filter_map(|seed| crate::ddl::last_table(seed)) {
        let (name, parent) = (table.name.clone(), TableName::new("d", "p"));
        Arc::make_mut(&mut table).foreign_keys.push(ForeignKey {
            name: "k".into(),
            columns: vec![0],
            parent: parent.clone(),
            parent_columns: vec!["id".into()],
            on_delete: Rule::Cascade,
            on_update: Rule::SetNull,
        });
        let schema = json!({"table": table, "has_views": true, "keyless": false, "omitted": [0]});
        let entry = match seeds.len() % 3 {
            0 => json!({"phase": {"live": schema}}),
            1 => json!({"phase": {"copying": schema}}),
            _ => json!({"watched": schema}),
        };
        let stale = json!({"phase": {"stale": {"held": true, "keyless": false, "gap": "a reason"}}});
        seeds.push(format!("{copying}\n{}\n{}", json!([[name, entry]]), json!([[parent, stale]])).into_bytes());
    }
    seeds
}
