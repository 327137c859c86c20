//! A copy whose connection goes silent, with the waits that users get.

use rowtide_testbed::{Fate, Proxy};

use super::has;
use crate::harness::Rig;

/// The log's heartbeats go on, so that only the reader can notice. The table stays locked while it is read.
#[test]
fn a_copy_that_goes_silent_is_made_again_and_its_lock_is_freed() {
    let mut rig = Rig::new();
    rig.source.fill("t", 3000);
    rig.source.run("ALTER TABLE t ENGINE = MyISAM; UPDATE t SET v = 'halfway' WHERE id BETWEEN 1500 AND 1510");
    let (proxy, url) = Proxy::in_front_of(&rig.url).unwrap();
    let (silenced, has_been_silenced) = std::sync::mpsc::channel();
    let mut silenced = Some(silenced);
    proxy.filter(move |traffic| match silenced.take_if(|_| has(&traffic.bytes, "halfway")) {
        Some(silenced) => {
            traffic.bytes.clear();
            silenced.send(()).unwrap();
            Fate::Silence
        }
        None => Fate::Pass,
    });
    rig.url = url;
    let mut engine = rig.start(&[]);
    has_been_silenced.recv_timeout(std::time::Duration::from_secs(90)).unwrap();
    rig.source.run("SET lock_wait_timeout = 90; UPDATE t SET v = 'after' WHERE id = 1");
    rig.wait_until_equal(&mut engine);
    assert!(engine.log().contains("a statement was silent"), "{}", engine.log());
}
