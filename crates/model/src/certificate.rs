//! The parts of an X.509 certificate that say who a client is.

use serde::{Deserialize, Serialize};
use x509_parser::{
    pem::Pem,
    prelude::{FromDer, X509CertificationRequest, X509Name},
};

/// A client certificate.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Certificate {
    /// The user name.
    pub common_name: String,
    /// The user's groups.
    pub organizations: Vec<String>,
    /// In seconds since 1970.
    pub not_before: i64,
    pub not_after: i64,
    /// The day of `not_after`, as `2030-01-31`.
    pub last_day: String,
}

impl Certificate {
    /// The first certificate of a PEM file, which may hold a key as well.
    pub fn from_pem(pem: &[u8]) -> Option<Self> {
        let block = block(pem, "CERTIFICATE")?;
        let certificate = block.parse_x509().ok()?;
        let (subject, validity) = (certificate.subject(), certificate.validity());
        Some(Self {
            common_name: common_name(subject),
            organizations: subject.iter_organization().filter_map(|name| name.as_str().ok()).map(Into::into).collect(),
            not_before: validity.not_before.timestamp(),
            not_after: validity.not_after.timestamp(),
            last_day: validity.not_after.to_datetime().date().to_string(),
        })
    }
}

/// The user name that a CertificateSigningRequest's `spec.request` asks for.
pub fn requested_common_name(request: &str) -> Option<String> {
    let block = block(&decode(request)?, "CERTIFICATE REQUEST")?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).ok()?;
    Some(common_name(&request.certification_request_info.subject))
}

/// Of several, the API server takes the last.
fn common_name(subject: &X509Name<'_>) -> String {
    subject.iter_common_name().filter_map(|name| name.as_str().ok()).last().unwrap_or_default().into()
}

fn block(pem: &[u8], label: &str) -> Option<Pem> {
    Pem::iter_from_buffer(pem).map_while(Result::ok).find(|block| block.label == label)
}

/// The bytes behind base64 text.
pub fn decode(base64: &str) -> Option<Vec<u8>> {
    data_encoding::BASE64_MIME.decode(base64.as_bytes()).ok()
}
