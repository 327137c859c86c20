//! A Postgres database, read back into the source's text for each value.

use postgres::{Client, NoTls};
use rowtide_testbed::shared_postgres_url;

use super::source::{Column, Table};
use super::{Row, require, same_rows};

pub struct Target {
    pub url: String,
    pub client: Client,
    schema: String,
    /// Tables that stay although they are not compared.
    pub leftovers: usize,
}

fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn connect(url: &str) -> Client {
    let mut client = Client::connect(url, NoTls).unwrap();
    client.batch_execute("SET TimeZone = 'UTC'").unwrap();
    client
}

impl Target {
    pub fn create(name: &str) -> Self {
        Self::on(&shared_postgres_url(), name)
    }

    /// A new database on the server with this URL.
    pub fn on(server: &str, name: &str) -> Self {
        Client::connect(server, NoTls).unwrap().batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
        let url = format!("{}/{name}", server.rsplit_once('/').unwrap().0);
        Self { client: connect(&url), url, schema: name.into(), leftovers: 0 }
    }

    /// Replaces the client, as after a restart of the server.
    pub fn reconnect(&mut self) {
        self.client = connect(&self.url);
    }

    pub fn compare(&mut self, tables: &[Table]) -> Result<(), String> {
        for table in tables {
            let texts: Vec<_> = table.columns.iter().map(as_text).collect();
            let sql = format!("SELECT {} FROM {}.{}", texts.join(", "), self.schema, quote(&table.name));
            let rows = self.client.query(&sql, &[]).map_err(|error| format!("Postgres, {}: {error:?}", table.name))?;
            let found = rows.iter().map(|row| (0..row.len()).map(|index| row.get(index)).collect()).collect();
            let expected = table.rows.iter().map(|row| self.as_postgres_holds(table, row)).collect();
            same_rows("Postgres", table, expected, found)?;
        }
        let sql =
            "SELECT count(DISTINCT table_name), count(*) FROM information_schema.columns WHERE table_schema::text = $1";
        let counts = self.client.query_one(sql, &[&self.schema]).unwrap();
        require(counts.get::<_, i64>(0) as usize == tables.len() + self.leftovers, "Postgres has other tables")?;
        let columns: usize = tables.iter().map(|table| table.columns.len()).sum();
        require(self.leftovers > 0 || counts.get::<_, i64>(1) as usize == columns, "Postgres has other columns")
    }

    /// The row with its stand-ins, and with JSON as `jsonb` prints it.
    fn as_postgres_holds(&mut self, table: &Table, row: &Row) -> Row {
        let value = |(column, text): (&Column, &Option<String>)| match (column.kind.as_str(), text.as_deref()?) {
            ("date" | "datetime" | "timestamp", date) if date[..10].parse::<jiff::civil::Date>().is_err() => {
                column.in_key.then(|| "-infinity".into())
            }
            ("json", json) => {
                let json: Vec<_> = json.split(r"\\").map(|part| part.replace(r"\u0000", "␀")).collect();
                self.client.query_one("SELECT $1::text::jsonb::text", &[&json.join(r"\\")]).unwrap().get(0)
            }
            (_, text) => Some(text.replace('\0', "␀")),
        };
        table.columns.iter().zip(row).map(value).collect()
    }
}

fn as_text(column: &Column) -> String {
    let name = quote(&column.name);
    match column.kind.as_str() {
        "float" => format!("encode(float4send({name}), 'hex')"),
        "double" => format!("encode(float8send({name}), 'hex')"),
        _ if column.is_bytes() => format!("encode({name}, 'hex')"),
        "bit" => format!(
            "mod(lpad({name}::text, 64, '0')::bit(64)::bigint + 2::numeric ^ 64, 2::numeric ^ 64)::numeric(20)::text"
        ),
        "datetime" | "timestamp" => format!("coalesce(to_char({name}, 'YYYY-MM-DD HH24:MI:SS.US'), {name}::text)"),
        "time" => format!("(extract(epoch FROM {name}) * 1000000)::bigint::text"),
        _ => format!("{name}::text"),
    }
}
