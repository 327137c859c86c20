//! Several statements in one round trip.

use rowtide_mysql::{Address, Connection};
use rowtide_testbed::shared_mysql_url;

#[tokio::test]
async fn each_answer_is_its_statement_s_whatever_became_of_earlier_ones() {
    let mut connection = Connection::open(&Address::parse(&shared_mysql_url()).unwrap()).await.unwrap();
    connection.ask(&["SELECT 1", "no statement", "SELECT 2"]).await.unwrap();
    assert_eq!(connection.answer().await.unwrap()[0].text(0), "1");
    assert_eq!(connection.answer().await.unwrap_err().code(), Some(1064));
    connection.ask(&["SELECT 3", "DO 0", "SELECT 4", "no statement", "SELECT 5"]).await.unwrap();
    assert_eq!(connection.answer().await.unwrap()[0].text(0), "3");
    assert_eq!(connection.query("SELECT 6").await.unwrap()[0].text(0), "6");

    connection.ask(&["SELECT 7, 8"]).await.unwrap();
    assert_eq!(connection.select("SELECT 9").await.unwrap().types().len(), 1);
}
