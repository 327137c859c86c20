//! Runs a script in the form that `tests/cases/README.md` describes.

use rowtide_testbed::dialect::{GTIDS_ON, numbers};
use rowtide_testbed::{Signal, left_out_without};

use super::Rig;

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Running,
    StoppedBetween,
}

fn directive<'a>(script: &'a str, name: &str) -> Option<&'a str> {
    script.lines().find_map(|line| line.strip_prefix("-- @")?.strip_prefix(name)).map(str::trim)
}

pub fn run_script(script: &str, way: Way) {
    if directive(script, "needs").is_some_and(left_out_without) {
        return;
    }
    let rig = match directive(script, "server") {
        Some("gtid") => Rig::with_own_server(GTIDS_ON),
        Some(_) => Rig::with_own_server(&[]),
        None => Rig::new(),
    };
    run_script_on(rig, script, way);
}

pub fn run_script_on(mut rig: Rig, script: &str, way: Way) {
    let directive = |name| directive(script, name);
    directive("tables").into_iter().for_each(|tables| rig.capture_only(tables));
    rig.consumer
        .keyless
        .extend(directive("keyless").into_iter().flat_map(|tables| tables.split(',')).map(String::from));

    let mut engine = None;
    for part in script.split("-- @sync") {
        for (index, statements) in part.split("-- @reconnect").enumerate() {
            if index > 0 {
                rig.source.connection = rig.source.connect();
            }
            rig.source.run(&statements.replace("$numbers", &numbers(1, 1000)));
        }
        match way {
            Way::Running => {
                let engine = engine.get_or_insert_with(|| rig.start(&[]));
                rig.wait_until_equal(engine);
            }
            Way::StoppedBetween => _ = rig.once(),
        }
    }
    if let Some(engine) = engine {
        engine.stop(Signal::Term);
        // The sinks may have been equal before the engine had read everything.
        rig.once();
    }
    if directive("no-recopy").is_some() {
        assert_eq!(rig.consumer.count('t'), 0, "a table was copied again");
    }
}
