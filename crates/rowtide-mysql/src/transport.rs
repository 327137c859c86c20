//! Logs in with TLS or without, as the address's mode and the server have it.

use std::sync::atomic::Ordering::Relaxed;

use rowtide_connect::{Mode, connect_tcp};

use crate::login::{Greeting, log_in};
use crate::packet::PacketStream;
use crate::{Address, Error};

/// What an account with REQUIRE SSL gets without TLS, just like a wrong password.
const ACCESS_DENIED: u16 = 1045;
const TLS_REQUIRED: u16 = 3159;

pub(crate) async fn open(address: &Address) -> Result<PacketStream, Error> {
    let password = address.password.read()?;
    let login = Login { address, password: &password };
    match address.tls.mode() {
        Mode::Disabled => login.plain().await,
        Mode::Allowed if !address.demands_tls.load(Relaxed) => login.plain_first().await,
        _ => login.encrypted_first().await,
    }
}

struct Login<'a> {
    address: &'a Address,
    password: &'a [u8],
}

impl Login<'_> {
    async fn plain(&self) -> Result<PacketStream, Error> {
        let (stream, greeting) = self.greeted().await?;
        self.finish(stream, &greeting).await
    }

    async fn plain_first(&self) -> Result<PacketStream, Error> {
        let (stream, greeting) = self.greeted().await?;
        let refusal = match self.finish(stream, &greeting).await {
            Err(error) if greeting.offers_tls() && matches!(error.code(), Some(ACCESS_DENIED | TLS_REQUIRED)) => error,
            outcome => return outcome,
        };
        match self.encrypted_first().await {
            // A wrong password is the likelier cause.
            Err(Error::Unusable(_)) if refusal.code() == Some(ACCESS_DENIED) => Err(refusal),
            outcome => outcome.inspect(|_| self.address.demands_tls.store(true, Relaxed)),
        }
    }

    async fn encrypted_first(&self) -> Result<PacketStream, Error> {
        let tls = &self.address.tls;
        let client = tls.client()?;
        let (mut stream, greeting) = self.greeted().await?;
        if !greeting.offers_tls() {
            tls.check_optional()?;
            return self.finish(stream, &greeting).await;
        }
        stream.reply(&greeting.tls_request()).await?;
        match stream.encrypt(&client).await {
            Err(Error::Unusable(failure)) => {
                tls.fall_back(failure)?;
                self.plain().await
            }
            stream => self.finish(stream?, &greeting).await,
        }
    }

    async fn greeted(&self) -> Result<(PacketStream, Greeting), Error> {
        let mut stream = PacketStream::new(connect_tcp(&self.address.host, self.address.port).await?);
        let greeting = Greeting::read(&mut stream).await?;
        Ok((stream, greeting))
    }

    async fn finish(&self, mut stream: PacketStream, greeting: &Greeting) -> Result<PacketStream, Error> {
        match log_in(&mut stream, greeting, &self.address.user, self.password).await {
            Err(Error::Io(error)) => Err(self.address.tls.explain(error).into()),
            outcome => outcome.map(|()| stream),
        }
    }
}
