//! A certificate that is renewed on disk while the server runs.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, PoisonError, RwLock},
    time::Duration,
};

use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

/// The kubelet renews a mounted Secret by swapping a link, which polling sees and a watch on the file does not.
const POLL: Duration = Duration::from_secs(2);

/// A certificate chain and its key, in PEM files.
#[derive(Clone, Debug)]
pub struct KeyFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl KeyFiles {
    fn load(&self, provider: &CryptoProvider) -> Result<CertifiedKey, String> {
        let read = |path: &PathBuf| fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()));
        let (certificate, key) = (self.certificate.display(), self.key.display());
        let chain: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read(&self.certificate)?).map(Result::ok).collect();
        let chain = chain.filter(|chain| !chain.is_empty()).ok_or(format!("{certificate} holds no PEM certificate"))?;
        let secret = PrivateKeyDer::from_pem_slice(&read(&self.key)?).or(Err(format!("{key} holds no PEM key")))?;
        CertifiedKey::from_der(chain, secret, provider)
            .map_err(|error| format!("{key} does not suit {certificate}: {error}"))
    }
}

#[derive(Debug)]
struct Current(RwLock<Arc<CertifiedKey>>);

impl ResolvesServerCert for Current {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.read().unwrap_or_else(PoisonError::into_inner).clone())
    }
}

/// Accepts connections with the last sound pair that `files` held.
pub(super) fn acceptor(files: KeyFiles) -> Result<TlsAcceptor, String> {
    #[allow(deprecated, reason = "ring needs no C++ toolchain, and the API client uses it already")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let current = Arc::new(Current(RwLock::new(Arc::new(files.load(&provider)?))));
    let builder = ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let config = builder.map_err(|error| error.to_string())?.with_no_client_auth().with_cert_resolver(current.clone());
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(POLL).await;
            match files.load(&provider) {
                Ok(loaded) => {
                    let mut held = current.0.write().unwrap_or_else(PoisonError::into_inner);
                    if held.cert != loaded.cert {
                        *held = Arc::new(loaded);
                        tracing::info!("serving a new certificate");
                    }
                }
                Err(error) => tracing::warn!(error, "keeping the old certificate"),
            }
        }
    });
    Ok(TlsAcceptor::from(Arc::new(config)))
}
