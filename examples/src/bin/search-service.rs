//! A web service with live search over the database in `MYSQL_URL`. It listens on loopback, at `PORT` or a free port.
//!
//! - `GET /search?q=QUERY` gives the ten best hits, whoever wrote their rows.
//! - `PUT /customers/ID` with `{"name": …, "city": …}` answers once the customer can be found.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, put};
use axum::{Json, Router};
use rowtide::{Hit, Pipeline, SearchError, SearchReader, TantivySink};
use serde::Deserialize;
use sqlx::MySqlPool;
use tokio::net::TcpListener;

struct App {
    mysql: MySqlPool,
    pipeline: Pipeline,
    reader: SearchReader,
}

#[derive(Deserialize)]
struct Search {
    q: String,
}

#[derive(Deserialize)]
struct Customer {
    name: String,
    city: Option<String>,
}

type Refusal = (StatusCode, String);

#[tokio::main]
async fn main() -> Result<()> {
    let source = std::env::var("MYSQL_URL").context("set MYSQL_URL")?;
    let port = std::env::var("PORT").map_or(Ok(0), |port| port.parse()).context("PORT is not a port")?;

    let sink = TantivySink::new("index");
    let reader = sink.reader();
    let pipeline = Pipeline::builder(&source).sink("search", sink).start().await?;
    pipeline.caught_up().await?;

    let app = Arc::new(App { mysql: MySqlPool::connect(&source).await?, pipeline, reader });
    let routes = Router::new().route("/search", get(search)).route("/customers/{id}", put(save));
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("listening on http://{}", listener.local_addr()?);
    tokio::select! {
        outcome = axum::serve(listener, routes.with_state(app.clone())) => Ok(outcome?),
        // Better no answers than stale ones.
        outcome = app.pipeline.stopped() => Ok(outcome?),
    }
}

async fn search(State(app): State<Arc<App>>, Query(search): Query<Search>) -> Result<Json<Vec<Hit>>, Refusal> {
    app.reader.search(&search.q, 10).map(Json).map_err(|error| match error {
        SearchError::Index(_) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        _ => (StatusCode::BAD_REQUEST, error.to_string()),
    })
}

async fn save(
    State(app): State<Arc<App>>,
    Path(id): Path<i32>,
    Json(customer): Json<Customer>,
) -> Result<StatusCode, Refusal> {
    sqlx::query(
        "INSERT INTO customers (id, name, city) VALUES (?, ?, ?) \
         ON DUPLICATE KEY UPDATE name = VALUES(name), city = VALUES(city)",
    )
    .bind(id)
    .bind(customer.name)
    .bind(customer.city)
    .execute(&app.mysql)
    .await
    .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;

    match tokio::time::timeout(Duration::from_secs(10), app.pipeline.sink_caught_up("search")).await {
        Ok(Ok(())) => Ok(StatusCode::NO_CONTENT),
        // Saved, but not searchable yet.
        _ => Ok(StatusCode::ACCEPTED),
    }
}
