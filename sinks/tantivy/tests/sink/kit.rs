//! The sink passes the public test kit.

use rowtide_core::Table;
use rowtide_tantivy::{SearchReader, TantivySink};
use rowtide_testkit::SinkTest;

#[tokio::test]
async fn passes_the_test_kit() {
    let folder = tempfile::tempdir().unwrap();
    let read_rows = async |table: &Table| {
        let hits = SearchReader::open(folder.path())?.search("*", usize::MAX)?;
        Ok(hits.into_iter().filter(|hit| hit.table == table.name).map(|hit| hit.row).collect())
    };
    SinkTest::new(|| TantivySink::new(folder.path()), read_rows).run().await.unwrap();
}
