//! The handshake, which runs `mysql_common`'s authentication plugins.

use mysql_common::auth::plugins::{AuthProc, ChallengeResponsePlugin, Context};
use mysql_common::constants::CapabilityFlags;
use mysql_common::io::ParseBuf;
use mysql_common::packets::{AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest};
use mysql_common::proto::MySerialize;

use crate::Error;
use crate::packet::PacketStream;

const CAPABILITIES: CapabilityFlags = CapabilityFlags::CLIENT_PROTOCOL_41
    .union(CapabilityFlags::CLIENT_LONG_PASSWORD)
    .union(CapabilityFlags::CLIENT_SECURE_CONNECTION)
    .union(CapabilityFlags::CLIENT_TRANSACTIONS)
    .union(CapabilityFlags::CLIENT_MULTI_STATEMENTS)
    .union(CapabilityFlags::CLIENT_MULTI_RESULTS)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA);
const LARGEST_PACKET: u32 = 1 << 30;
const UTF8MB4: u8 = 45;
/// Given this version, `HandshakeResponse` names that same character set.
const HAS_UTF8MB4: (u16, u16, u16) = (5, 5, 3);

#[derive(Clone, Copy)]
struct Credentials<'a> {
    password: &'a [u8],
    nonce: &'a [u8],
    is_encrypted: bool,
}

impl Context for Credentials<'_> {
    fn pass(&self) -> &[u8] {
        self.password
    }

    fn scramble(&self) -> &[u8] {
        self.nonce
    }

    fn is_ipc_transport(&self) -> bool {
        false
    }

    fn is_tls_transport(&self) -> bool {
        self.is_encrypted
    }

    fn server_key_pem(&self) -> Option<&[u8]> {
        None
    }
}

/// The server's first message. Nothing protects it, so it serves only to log in.
pub(crate) struct Greeting {
    capabilities: CapabilityFlags,
    plugin: AuthPlugin<'static>,
    nonce: Vec<u8>,
}

impl Greeting {
    pub(crate) async fn read(stream: &mut PacketStream) -> Result<Self, Error> {
        let message = stream.message().await?;
        let greeting: HandshakePacket<'_> = ParseBuf(&message).parse(()).map_err(|_| not_mysql())?;
        greeting.server_version_parsed().ok_or_else(not_mysql)?;
        let plugin = match greeting.auth_plugin() {
            Some(AuthPlugin::CachingSha2Password) => AuthPlugin::CachingSha2Password,
            _ => AuthPlugin::MysqlNativePassword,
        };
        Ok(Self { capabilities: greeting.capabilities(), plugin, nonce: greeting.nonce() })
    }

    pub(crate) fn offers_tls(&self) -> bool {
        self.capabilities.contains(CapabilityFlags::CLIENT_SSL)
    }

    /// The answer that takes up that offer.
    pub(crate) fn tls_request(&self) -> Vec<u8> {
        let mut request = Vec::new();
        SslRequest::new(self.agreed(true), LARGEST_PACKET, UTF8MB4).serialize(&mut request);
        request
    }

    fn agreed(&self, is_encrypted: bool) -> CapabilityFlags {
        let mut agreed = CAPABILITIES & self.capabilities;
        agreed.set(CapabilityFlags::CLIENT_SSL, is_encrypted);
        agreed
    }
}

pub(crate) fn not_mysql() -> Error {
    Error::Protocol("what answers there is not a MySQL server".into())
}

pub(crate) async fn log_in(
    stream: &mut PacketStream,
    greeting: &Greeting,
    user: &str,
    password: &[u8],
) -> Result<(), Error> {
    let is_encrypted = stream.is_encrypted();
    let answer = |exchange: &mut AuthProc, nonce: &[u8], challenge: &[u8]| {
        let response = exchange.run(Credentials { password, nonce, is_encrypted }, challenge);
        let response = response.map_err(|error| Error::Protocol(format!("the login failed: {error}")))?;
        Ok::<_, Error>(response.data().map(<[u8]>::to_vec))
    };
    let (mut exchange, mut nonce) = (start(&greeting.plugin)?, greeting.nonce.clone());
    let first = answer(&mut exchange, &nonce, &nonce)?;
    let (user, plugin, agreed) = (Some(user.as_bytes()), Some(greeting.plugin.clone()), greeting.agreed(is_encrypted));
    let mut response = Vec::new();
    HandshakeResponse::new(first, HAS_UTF8MB4, user, None::<&[u8]>, plugin, agreed, None, LARGEST_PACKET)
        .serialize(&mut response);
    // If the server has hung up on the client's certificate, the read that follows tells why.
    let _ = stream.reply(&response).await;

    loop {
        let message = stream.message().await?;
        let reply = match &message[..] {
            [0x00, ..] => return Ok(()),
            [0x01, challenge @ ..] => answer(&mut exchange, &nonce, challenge)?,
            switch => {
                let switch: AuthSwitchRequest<'_> = ParseBuf(switch).parse(()).map_err(|_| not_mysql())?;
                exchange = start(&switch.auth_plugin())?;
                nonce = switch.plugin_data().to_vec();
                answer(&mut exchange, &nonce, &nonce)?
            }
        };
        if let Some(reply) = reply {
            stream.reply(&reply).await?;
        }
    }
}

/// Starts only the plugins that send no readable password outside TLS.
fn start(plugin: &AuthPlugin<'_>) -> Result<AuthProc, Error> {
    let safe = [AuthPlugin::CachingSha2Password, AuthPlugin::MysqlNativePassword, AuthPlugin::Sha256Password];
    plugin.init().ok().filter(|_| safe.contains(plugin)).ok_or_else(|| {
        Error::Protocol(format!(
            "the account logs in with {}, which is not supported; run ALTER USER … IDENTIFIED WITH \
             caching_sha2_password BY …, or on MariaDB IDENTIFIED BY …",
            plugin.as_bytes().escape_ascii()
        ))
    })
}
