//! A loopback proxy that stands for a bad network.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// Passes connections on to a loopback port, and delays, changes, cuts or swallows them when told to.
pub struct Proxy {
    port: u16,
    rules: Arc<Mutex<Rules>>,
}

/// Bytes on their way through a [`Proxy`].
#[derive(Debug)]
pub struct Traffic {
    /// Counts the proxy's connections from 0.
    pub connection: usize,
    /// Whether the server sent them.
    pub from_server: bool,
    /// What is passed on, whatever the [`Fate`].
    pub bytes: Vec<u8>,
}

/// What becomes of a connection after some [`Traffic`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// It goes on.
    Pass,
    /// Both ends see it close.
    Cut,
    /// It stays open and carries nothing more, not even a close.
    Silence,
}

type Filter = Box<dyn FnMut(&mut Traffic) -> Fate + Send>;

struct Rules {
    target: u16,
    delay: Duration,
    filter: Filter,
    links: Vec<Weak<Link>>,
    silenced: Vec<Arc<Link>>,
    is_closed: bool,
}

struct Link {
    client: TcpStream,
    server: TcpStream,
    is_silent: AtomicBool,
}

impl Proxy {
    /// Listens on a free loopback port, for the server at the loopback port `target`.
    pub fn start(target: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let rules = Arc::new(Mutex::new(Rules {
            target,
            delay: Duration::ZERO,
            filter: Box::new(|_| Fate::Pass),
            links: Vec::new(),
            silenced: Vec::new(),
            is_closed: false,
        }));
        let proxy = Self { port: listener.local_addr()?.port(), rules: rules.clone() };
        thread::spawn(move || {
            for (number, client) in listener.incoming().enumerate().take_while(|_| !lock(&rules).is_closed) {
                // While the server is down, the client sees its connection close.
                let _ = client.and_then(|client| connect(&rules, number, client));
            }
        });
        Ok(proxy)
    }

    /// Starts a proxy for the loopback server of `url`, and returns it with the URL that leads through it.
    pub fn in_front_of(url: &str) -> io::Result<(Self, String)> {
        const HOST: &str = "@127.0.0.1:";
        let port_and_rest = url.split_once(HOST).map_or("", |(_, rest)| rest);
        let target = port_and_rest.split(['/', '?']).next().unwrap_or_default();
        let proxy = Self::start(target.parse().map_err(io::Error::other)?)?;
        let url = url.replacen(&format!("{HOST}{target}"), &format!("{HOST}{}", proxy.port), 1);
        Ok((proxy, url))
    }

    /// Its loopback port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Sends new connections to another loopback port.
    pub fn redirect(&self, target: u16) {
        lock(&self.rules).target = target;
    }

    /// Holds all bytes for this long in each direction, with no limit on their rate.
    pub fn delay(&self, one_way: Duration) {
        lock(&self.rules).delay = one_way;
    }

    /// Shows all traffic to `filter`, in place of the last one.
    pub fn filter(&self, filter: impl FnMut(&mut Traffic) -> Fate + Send + 'static) {
        lock(&self.rules).filter = Box::new(filter);
    }

    /// Closes the connections that are open.
    pub fn cut(&self) {
        lock(&self.rules).links.drain(..).filter_map(|link| link.upgrade()).for_each(|link| link.cut());
    }

    /// Gives the connections that are open the fate [`Fate::Silence`]. New ones work.
    pub fn silence(&self) {
        let mut rules = lock(&self.rules);
        let open: Vec<_> = rules.links.iter().filter_map(Weak::upgrade).collect();
        open.into_iter().for_each(|link| rules.silence(link));
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        lock(&self.rules).is_closed = true;
        self.cut();
        // Wakes the listener, so that it ends.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

impl Rules {
    fn silence(&mut self, link: Arc<Link>) {
        link.is_silent.store(true, SeqCst);
        self.silenced.push(link);
    }
}

impl Link {
    fn cut(&self) {
        let _ = (self.client.shutdown(Shutdown::Both), self.server.shutdown(Shutdown::Both));
    }
}

fn lock(rules: &Mutex<Rules>) -> MutexGuard<'_, Rules> {
    rules.lock().unwrap_or_else(PoisonError::into_inner)
}

fn connect(rules: &Arc<Mutex<Rules>>, connection: usize, client: TcpStream) -> io::Result<()> {
    let target = lock(rules).target;
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, target))?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let link = Arc::new(Link { client, server, is_silent: AtomicBool::new(false) });
    lock(rules).links.push(Arc::downgrade(&link));
    for from_server in [false, true] {
        let (rules, link) = (rules.clone(), link.clone());
        thread::spawn(move || pump(&rules, &link, connection, from_server));
    }
    Ok(())
}

/// Carries one direction. One thread reads on while another waits out the delay.
fn pump(rules: &Mutex<Rules>, link: &Arc<Link>, connection: usize, from_server: bool) {
    let (mut from, mut to) = if from_server { (&link.server, &link.client) } else { (&link.client, &link.server) };
    let (in_flight, arrivals) = mpsc::sync_channel::<(Instant, Vec<u8>)>(256);
    thread::scope(|scope| {
        scope.spawn(move || {
            arrivals.into_iter().try_for_each(|(due, bytes)| {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&bytes)
            })
        });
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && !link.is_silent.load(SeqCst)
        {
            let mut traffic = Traffic { connection, from_server, bytes: buffer[..length].to_vec() };
            let mut rules = lock(rules);
            let (fate, due) = ((rules.filter)(&mut traffic), Instant::now() + rules.delay);
            if fate == Fate::Silence {
                rules.silence(link.clone());
            }
            drop(rules);
            if in_flight.send((due, traffic.bytes)).is_err() || fate != Fate::Pass {
                break;
            }
        }
        drop(in_flight);
    });
    if !link.is_silent.load(SeqCst) {
        link.cut();
    }
}
