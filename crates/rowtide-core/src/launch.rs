//! Checks the source for some sinks, opens them, and starts their actors and lanes.

use std::sync::Arc;

use tokio::sync::watch;

use crate::actors::{Place, Report, Runtime, SinkActor, lane};
use crate::selection::{ColumnFilter, Selection, TableFilter};
use crate::server::{Server, check_readable, check_selection, list_tables};
use crate::state::State;
use crate::{Error, Sink, SinkOptions};

/// Opening a table is most of what the copy of a small one costs, and the server keeps only so many open.
const MOST_CHECKED_TABLES: usize = 500;

pub(crate) struct NewSink {
    pub(crate) name: String,
    pub(crate) sink: Box<dyn Sink>,
    pub(crate) options: SinkOptions,
}

#[derive(Clone, Debug)]
pub(crate) struct RunningSink {
    pub(crate) name: String,
    pub(crate) report: watch::Receiver<Report>,
}

/// Starts all of `sinks` beside those that are `running`, or none.
pub(crate) async fn launch(
    runtime: &Arc<Runtime>,
    running: &[RunningSink],
    sinks: Vec<NewSink>,
) -> Result<Vec<RunningSink>, Error> {
    check_names(running.iter().map(|sink| &sink.name).chain(sinks.iter().map(|sink| &sink.name)))?;
    let config = &runtime.config;
    let (mut actors, mut launched, mut selections) = (Vec::new(), Vec::new(), Vec::new());
    for NewSink { name, sink, options } in sinks {
        let tables = if options.tables.is_empty() { &config.tables } else { &options.tables };
        let database = config.source.database();
        let selection = Selection {
            tables: TableFilter::new(tables, database)?,
            columns: ColumnFilter::new(&options.columns, database)?,
            follows: sink.follows(),
            on_gap: options.on_gap,
        };
        if !selections.contains(&selection) {
            selections.push(selection.clone());
        }
        let actor = SinkActor::new(runtime.clone(), &name, sink, selection, options);
        let (name, report) = actor.name_and_report();
        launched.push(RunningSink { name, report: report.subscribe() });
        actors.push(actor);
    }

    let mut places = Vec::new();
    if let Err(error) = open(runtime, &selections, &mut actors, &mut places).await {
        for actor in actors.into_iter().take(places.len()) {
            actor.dismiss().await;
        }
        return Err(error);
    }
    let mut waiting = Vec::new();
    for (place, actor) in places.into_iter().zip(actors) {
        match place {
            Some(place) => waiting.push((place, actor)),
            None => actor.spawn(None),
        }
    }
    while let Some(place) = waiting.first().map(|(place, _)| place.clone()) {
        let together: Vec<_> = waiting.extract_if(.., |(other, _)| *other == place).map(|(_, actor)| actor).collect();
        let queues = lane::start(runtime, place, together.iter().map(SinkActor::name_and_report));
        together.into_iter().zip(queues).for_each(|(actor, queue)| actor.spawn(Some(queue)));
    }
    Ok(launched)
}

/// Adds to `places` for each sink that it tries to open.
async fn open(
    runtime: &Runtime,
    selections: &[Selection],
    actors: &mut [SinkActor],
    places: &mut Vec<Option<Place>>,
) -> Result<(), Error> {
    let server = Server::check(&runtime.config.source, &Selection::default()).await?;
    let mut session = server.session().await?;
    let tables = list_tables(&mut session, server.names).await?;
    let mut unmatched = Vec::new();
    for selection in selections {
        match check_selection(&mut session, server.names, selection, &tables).await {
            Err(error @ Error::Setup { .. }) => unmatched.push((selection, error)),
            checked => checked?,
        }
    }
    let (mut down, count) = (0, actors.len());
    for actor in actors {
        let opened = actor.open_first().await;
        places.push(opened.clone().flatten().ok());
        down += usize::from(matches!(opened, Ok(Err(_))));
        if matches!(opened, Ok(Err(_))) && down < count {
            continue;
        }
        let place =
            opened.flatten().map_err(|error| unmatched.first().map_or(error, |(_, earlier)| earlier.clone()))?;
        // A sink still has to hear that its last table was dropped.
        if let Some((_, error)) = unmatched.iter().find(|(selection, _)| **selection == *place.selection)
            && !knows_any(&place, &server.names.selection(&place.selection).tables)
        {
            return Err(error.clone());
        }
    }
    // Each copy checks its own table too; this only spares a first run from failing late.
    let new = places.iter().flatten().filter(|place| place.checkpoint.is_none());
    let new: Vec<_> = new.map(|place| server.names.selection(&place.selection).tables).collect();
    let to_copy = Vec::from_iter(tables.iter().filter(|name| new.iter().any(|filter| filter.matches(name))));
    check_readable(&server, &mut session, &to_copy[..to_copy.len().min(MOST_CHECKED_TABLES)]).await?;
    session.connection.close().await;
    Ok(())
}

fn knows_any(place: &Place, filter: &TableFilter) -> bool {
    let state = place.checkpoint.as_ref().and_then(|checkpoint| State::restore(checkpoint).ok());
    state.is_some_and(|state| state.catalog.names().iter().any(|name| filter.matches(name)))
}

fn check_names<'a>(names: impl Iterator<Item = &'a String>) -> Result<(), Error> {
    let mut seen = std::collections::HashSet::new();
    for name in names {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if !is_plain || !(1..=64).contains(&name.len()) {
            return Err(Error::Config(format!(
                "the sink name {name:?} is not 1 to 64 ASCII letters, digits, - and _; rename it"
            )));
        }
        // Some file systems ignore case.
        if !seen.insert(name.to_ascii_lowercase()) {
            return Err(Error::Config(format!("two sinks are called {name}; rename one")));
        }
    }
    Ok(())
}
