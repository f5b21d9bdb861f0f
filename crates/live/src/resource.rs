//! Where the API server serves a kind, and listing it in pages.

use clearance_model::{Text, api_resource::group_of};
use http::{Method, StatusCode};
use kube::core::{ListMeta, Request, params::ListParams};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::api::{Api, Error, encoded};

/// As many objects as `kubectl` asks for at once.
const PAGE: u32 = 500;

/// One kind in one version.
#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub api_version: Text,
    pub kind: &'static str,
    pub plural: Text,
    pub namespaced: bool,
}

/// The path under which an API version is served.
pub(crate) fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    metadata: ListMeta,
    items: Option<Vec<Box<RawValue>>>,
}

impl Resource {
    /// A namespaced kind whose version never varies.
    pub const fn fixed(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { api_version: Text::const_new(api_version), kind, plural: Text::const_new(plural), namespaced: true }
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// The name that `kubectl` and RBAC errors use, such as `roles.rbac.authorization.k8s.io`.
    pub fn full_name(&self) -> String {
        match self.group() {
            "" => self.plural.to_string(),
            group => format!("{}.{group}", self.plural),
        }
    }

    /// The path of the objects in `namespace`, or of all of them if that is empty.
    pub fn collection(&self, namespace: &str) -> String {
        match namespace {
            "" => format!("{}/{}", root(&self.api_version), self.plural),
            _ => format!("{}/namespaces/{}/{}", root(&self.api_version), encoded(namespace), self.plural),
        }
    }

    /// The path of one object.
    pub fn path(&self, namespace: &str, name: &str) -> String {
        format!("{}/{}", self.collection(namespace), encoded(name))
    }

    /// Hands each page to `take`. `labels` is a label selector, and may be empty.
    pub async fn pages(
        &self,
        api: &Api,
        namespace: &str,
        labels: &str,
        mut take: impl FnMut(Vec<Box<RawValue>>),
    ) -> Result<(), Error> {
        let collection = self.collection(namespace);
        let mut wanted = ListParams::default().limit(PAGE).labels(labels);
        loop {
            let request = Request::new(&collection).list(&wanted);
            let path = request.map_err(|error| Error::failed(&collection, &error))?.uri().to_string();
            let bytes = match api.bytes(Method::GET, &path, &Value::Null).await {
                Ok(bytes) => bytes,
                Err(error) => {
                    let fresh = fresh_token(&error).filter(|fresh| wanted.continue_token.as_ref() != Some(fresh));
                    wanted.continue_token = Some(fresh.ok_or(error)?);
                    continue;
                }
            };
            let page: Page = serde_json::from_slice(&bytes).map_err(|error| Error::failed(&collection, &error))?;
            take(page.items.unwrap_or_default());
            wanted.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if wanted.continue_token.is_none() {
                return Ok(());
            }
        }
    }

    /// The objects that [`Resource::pages`] finds.
    pub async fn list(&self, api: &Api, namespace: &str, labels: &str) -> Result<Vec<Value>, Error> {
        let mut items = Vec::new();
        self.pages(api, namespace, labels, |page| items.extend(page)).await?;
        let parsed: Result<_, _> = items.iter().map(|item| serde_json::from_str(item.get())).collect();
        parsed.map_err(|error| Error::failed(self.collection(namespace), &error))
    }
}

/// With the news that a token has expired comes one that goes on from the same key, at the newest revision.
/// Starting over would expire again on a list that takes longer than etcd keeps its history.
fn fresh_token(error: &Error) -> Option<String> {
    let Error::Refused(status) = error else { return None };
    status.metadata.as_ref()?.continue_.clone().filter(|token| error.is(StatusCode::GONE) && !token.is_empty())
}
