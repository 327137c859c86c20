use rowtide::Table;
use rowtide_testkit::SinkTest;

use crate::sink::{SqliteSink, pool};

#[tokio::test]
async fn passes_the_test_kit() {
    let folder = tempfile::tempdir().unwrap();
    let pool = pool(&folder.path().join("mirror.db"));
    let read_rows = async |table: &Table| {
        let select = sqlx::query_scalar("SELECT row FROM mirror WHERE source = ?").bind(table.name.to_string());
        let rows: Vec<String> = select.fetch_all(&pool).await?;
        rows.iter().map(|row| Ok(row.parse::<serde_json::Value>()?)).collect()
    };
    SinkTest::new(|| SqliteSink::new(pool.clone()), read_rows).run().await.unwrap();
}
