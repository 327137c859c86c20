//! Holds the engine at an exact point of its talk with a server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use memchr::memmem::Finder;
use rowtide_testbed::{Fate, Proxy};

use super::{Engine, eventually, require};

/// Silences each connection of a proxy that carries some text. When dropped, it cuts them all and lets new ones be.
pub struct Trap<'a> {
    proxy: &'a Proxy,
    text: String,
    is_sprung: Arc<AtomicBool>,
}

impl<'a> Trap<'a> {
    /// The message with `text` never arrives whole.
    pub fn before(proxy: &'a Proxy, text: &str) -> Self {
        Self::set(proxy, "", text, false)
    }

    /// The message with `text` arrives, and its answer does not.
    pub fn after(proxy: &'a Proxy, text: &str) -> Self {
        Self::set(proxy, "", text, true)
    }

    /// As [`after`](Self::after), for the first `text` that follows `earlier`.
    pub fn after_both(proxy: &'a Proxy, earlier: &str, text: &str) -> Self {
        Self::set(proxy, earlier, text, true)
    }

    fn set(proxy: &'a Proxy, earlier: &str, text: &str, arrives: bool) -> Self {
        let trap = Self { proxy, text: text.into(), is_sprung: Arc::default() };
        let [earlier, text] = [earlier, text].map(|text| Finder::new(text).into_owned());
        let (mut is_armed, is_sprung) = (false, trap.is_sprung.clone());
        proxy.filter(move |traffic| {
            is_armed = is_armed || earlier.find(&traffic.bytes).is_some();
            let Some(at) = text.find(&traffic.bytes).filter(|_| is_armed) else { return Fate::Pass };
            if !arrives {
                traffic.bytes.truncate(at);
            }
            is_sprung.store(true, SeqCst);
            Fate::Silence
        });
        trap
    }

    pub fn wait(&self, engine: &mut Engine) {
        eventually(|| {
            engine.assert_running();
            require(self.is_sprung.load(SeqCst), &format!("no {:?} has passed:\n{}", self.text, engine.log()))
        });
    }
}

impl Drop for Trap<'_> {
    fn drop(&mut self) {
        self.proxy.filter(|_| Fate::Pass);
        self.proxy.cut();
    }
}
