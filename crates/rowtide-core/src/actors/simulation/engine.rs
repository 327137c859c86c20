//! The lanes and the sinks of one process, wired to the model in place of a server.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use rowtide_decode::{JsonStyle, LogReader};
use rowtide_model::{BatchBuilder, Position};
use rowtide_mysql::Packets;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::binlog::Binlog;
use super::reader::name;
use super::replica::Replica;
use super::world::{CHILD, DATABASE, KEYLESS, PARENT, World};
use crate::actors::assembler::Assembler;
use crate::actors::feed::Feed;
use crate::actors::junction::Junction;
use crate::actors::outlet::{Delivery, Outlet, Seat};
use crate::actors::queue::{Receiver, queue};
use crate::actors::source::Source;
use crate::actors::{Log, Place};
use crate::copy::Copier;
use crate::selection::{Selection, TableFilter};
use crate::server::NameCase;
use crate::state::{History, Mark, State};
use crate::stream::{Assembly, Routes};
use crate::{Checkpoint, Error, Follows};

/// Room for a few batches, so that a sink that stalls soon hinders the other.
const QUEUE_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub(super) struct Engine {
    world: Arc<World>,
    selection: Arc<Selection>,
    junction: Arc<Junction>,
    tasks: Arc<Mutex<JoinSet<()>>>,
}

impl Engine {
    pub(super) fn start(world: &Arc<World>, replicas: &[Replica]) -> Self {
        let tables = TableFilter::new(&["!uncaptured".into()], Some(DATABASE)).unwrap();
        let selection = Arc::new(Selection { tables, follows: Follows::BOTH, ..Selection::default() });
        let engine = Self { world: world.clone(), selection, junction: Arc::default(), tasks: Arc::default() };
        let mut lanes: Vec<(_, Vec<_>)> = Vec::new();
        for replica in replicas {
            let (checkpoint, (seat, deliveries)) = (replica.reopen(), seat());
            match lanes.iter_mut().find(|(other, _)| *other == checkpoint) {
                Some((_, seats)) => seats.push(seat),
                None => lanes.push((checkpoint, vec![seat])),
            }
            engine.spawn(engine.clone().feed(replica.clone(), deliveries));
        }
        lanes.into_iter().for_each(|(checkpoint, seats)| engine.start_lane(engine.place(checkpoint), seats));
        engine
    }

    pub(super) fn assert_running(&self) {
        while let Some(ended) = self.tasks.lock().unwrap().try_join_next() {
            ended.unwrap();
        }
    }

    pub(super) async fn crash(self) {
        self.assert_running();
        let mut tasks = std::mem::take(&mut *self.tasks.lock().unwrap());
        tasks.shutdown().await;
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.lock().unwrap().spawn(task);
    }

    fn place(&self, checkpoint: Option<Checkpoint>) -> Place {
        Place { checkpoint, inside: None, selection: self.selection.clone() }
    }

    async fn feed(self, replica: Replica, mut deliveries: Receiver<Delivery>) {
        loop {
            Feed::new(Box::new(replica.clone())).consume(deliveries).await.unwrap();
            let own;
            (own, deliveries) = seat();
            self.start_lane(self.place(replica.reopen()), vec![own]);
        }
    }

    fn start_lane(&self, place: Place, seats: Vec<Seat>) {
        let (engine, brancher) = (self.clone(), self.clone());
        let branch = Box::new(move |place, seat| brancher.start_lane(place, vec![seat]));
        let mut outlet = Outlet::new(seats, place, self.junction.clone(), branch, CancellationToken::new());
        let lane = async move {
            while let Err(error) = engine.follow(&mut outlet).await
                && !matches!(error, Error::Stopped)
                && !outlet.is_inside_transaction()
            {
                assert!(error.is_transient(), "{error}");
                outlet.report(Some(&error));
            }
        };
        self.spawn(lane.boxed());
    }

    async fn follow(&self, outlet: &mut Outlet) -> Result<(), Error> {
        let (world, checkpoint) = (&self.world, outlet.place.checkpoint.as_ref());
        world.pause(5).await;
        let (mut state, mut batch) =
            (checkpoint.map(|it| State::restore(it).unwrap()).unwrap_or_default(), BatchBuilder::default());
        if !state.has_started() {
            state.start_over("model", Mark::at(world.log_end()), History::default());
        }
        if checkpoint.is_some_and(Checkpoint::is_sink_ahead) {
            state.expect_repeats(world.log_end());
        }
        state.select(&self.selection, &[PARENT, CHILD, KEYLESS].map(name), &mut batch);

        let dialect = rowtide_ddl::Server { is_mariadb: false, version: (8, 4, 0), folds_names: false };
        let routes = Routes::new((*self.selection).clone(), NameCase::Kept, JsonStyle::default());
        let copier = Copier::new(world.clone(), self.selection.on_gap, &state);
        let (log, assembly) =
            (log(world, state.progress.mark.position.clone()), Assembly::new(NameCase::Kept, dialect));
        let stop = CancellationToken::new();
        let mut assembler = Assembler::new(log, assembly, routes, copier, (state, batch), outlet, &stop);
        assembler.batch_bytes = [10, 100, 10_000][world.random(3)];
        assembler.run().await
    }
}

fn seat() -> (Seat, Receiver<Delivery>) {
    let (sender, receiver) = queue(QUEUE_BYTES);
    (Seat::new("replica".into(), sender, watch::Sender::default()), receiver)
}

/// The log from `position` on, in packets that end anywhere, until the connection breaks.
fn log(world: &Arc<World>, position: Position) -> Log {
    let mut next = world.past().log.0.partition_point(|(end, _)| *end <= position.offset);
    let mut reader = LogReader::new(position);
    reader.read(&Binlog::description()).unwrap();
    let (world, (sender, events)) = (world.clone(), queue(QUEUE_BYTES));
    let task = tokio::spawn(async move {
        let mut grown = world.grown.subscribe();
        while !world.fails(100) {
            grown.wait_for(|()| world.past().log.0.len() > next).await.unwrap();
            world.pause(4).await;
            let end = world.past().log.0.len().min(next + 1 + world.random(30));
            let packets = Packets::from_iter(world.past().log.0[next..end].iter().map(|(_, event)| &event[..]));
            next = end;
            sender.send(Ok(packets), 0).await;
        }
        sender.send(Err(Error::Unreachable("the log's connection broke".into())), 0).await;
    });
    Log { reader, first: None, source: Source { events, _task: AbortOnDropHandle::new(task) } }
}
