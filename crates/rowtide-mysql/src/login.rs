//! The handshake, which runs `mysql_common`'s authentication plugins.

use mysql_common::auth::plugins::{ChallengeResponsePlugin, Context};
use mysql_common::constants::CapabilityFlags;
use mysql_common::io::ParseBuf;
use mysql_common::packets::{AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse};
use mysql_common::proto::MySerialize;

use crate::packet::PacketStream;
use crate::{Address, Error};

const CAPABILITIES: CapabilityFlags = CapabilityFlags::CLIENT_PROTOCOL_41
    .union(CapabilityFlags::CLIENT_LONG_PASSWORD)
    .union(CapabilityFlags::CLIENT_SECURE_CONNECTION)
    .union(CapabilityFlags::CLIENT_TRANSACTIONS)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA);

#[derive(Clone, Copy)]
struct Credentials<'a> {
    password: &'a [u8],
    nonce: &'a [u8],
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
        false
    }

    fn server_key_pem(&self) -> Option<&[u8]> {
        None
    }
}

/// Logs in, and returns the version with which the server greeted, and whether it is MariaDB.
pub(crate) async fn log_in(stream: &mut PacketStream, address: &Address) -> Result<((u16, u16, u16), bool), Error> {
    let greeting = stream.message().await?;
    let not_mysql = || Error::Protocol("what answers there is not a MySQL server".into());
    let greeting: HandshakePacket<'_> = ParseBuf(&greeting).parse(()).map_err(|_| not_mysql())?;
    let version = greeting.server_version_parsed().ok_or_else(not_mysql)?;
    let is_mariadb = String::from_utf8_lossy(greeting.server_version_ref()).contains("MariaDB");
    // Before 11, MariaDB greets as 5.5.5 and then gives its own version.
    let version = greeting.maria_db_server_version_parsed().unwrap_or(version);

    let plugin = greeting.auth_plugin().filter(|plugin| *plugin == AuthPlugin::CachingSha2Password);
    let plugin = plugin.unwrap_or(AuthPlugin::MysqlNativePassword);
    let mut exchange = start(&plugin)?;
    let mut nonce = greeting.nonce();
    let first = answer(&mut exchange, address, &nonce, &nonce)?;
    let (user, capabilities) = (Some(address.user.as_bytes()), CAPABILITIES & greeting.capabilities());
    let mut response = Vec::new();
    HandshakeResponse::new(first, version, user, None::<&[u8]>, Some(plugin), capabilities, None, 1 << 30)
        .serialize(&mut response);
    stream.reply(&response).await?;

    loop {
        let message = stream.message().await?;
        let reply = match &message[..] {
            [0x00, ..] => return Ok((version, is_mariadb)),
            [0x01, challenge @ ..] => answer(&mut exchange, address, &nonce, challenge)?,
            switch => {
                let switch: AuthSwitchRequest<'_> = ParseBuf(switch).parse(()).map_err(|_| not_mysql())?;
                exchange = start(&switch.auth_plugin())?;
                nonce = switch.plugin_data().to_vec();
                answer(&mut exchange, address, &nonce, &nonce)?
            }
        };
        if let Some(reply) = reply {
            stream.reply(&reply).await?;
        }
    }
}

/// Starts only the plugins that never send a readable password.
fn start(plugin: &AuthPlugin<'_>) -> Result<impl ChallengeResponsePlugin + use<>, Error> {
    let safe = [AuthPlugin::CachingSha2Password, AuthPlugin::MysqlNativePassword, AuthPlugin::Sha256Password];
    plugin.init().ok().filter(|_| safe.contains(plugin)).ok_or_else(|| {
        Error::Protocol(format!(
            "the account logs in with {}, which is not supported; run ALTER USER … IDENTIFIED WITH \
             caching_sha2_password BY …, or on MariaDB IDENTIFIED BY …",
            plugin.as_bytes().escape_ascii()
        ))
    })
}

fn answer(
    exchange: &mut impl ChallengeResponsePlugin,
    address: &Address,
    nonce: &[u8],
    challenge: &[u8],
) -> Result<Option<Vec<u8>>, Error> {
    let response = exchange.run(Credentials { password: &address.password, nonce }, challenge);
    Ok(response.map_err(|error| Error::Protocol(format!("the login failed: {error}")))?.data().map(<[u8]>::to_vec))
}
