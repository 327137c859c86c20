//! Runs a script in the form that `tests/cases/README.md` describes.

use rowtide_testbed::Signal;

use super::{GTIDS, Rig};

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Running,
    StoppedBetween,
}

pub fn run_script(script: &str, way: Way) {
    let directive =
        |name: &str| script.lines().find_map(|line| line.strip_prefix("-- @")?.strip_prefix(name)).map(str::trim);
    let mut rig = match directive("server") {
        Some("gtid") => Rig::with_own_server(GTIDS),
        Some(_) => Rig::with_own_server(&[]),
        None => Rig::new(),
    };
    directive("tables").into_iter().for_each(|tables| rig.capture_only(tables));
    rig.consumer
        .keyless
        .extend(directive("keyless").into_iter().flat_map(|tables| tables.split(',')).map(String::from));

    let mut engine = None;
    for part in script.split("-- @sync") {
        rig.source.run(part);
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
