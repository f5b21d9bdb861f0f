//! What is asked of admission.

use std::borrow::Cow;

use clearance_cluster::{StoredKind, View};
use clearance_manifest::{Listed, Node, Tree};
use clearance_model::{
    Namespace, Object,
    api_resource::group_of,
    review::Operation,
    route::Origin,
    snapshot::REDACTED_FIELDS,
    user::User,
    workload::{Workload, WorkloadKind},
};
use serde_json::Value;

/// One write of one object of any kind.
#[derive(Debug)]
pub struct Request<'c, 'r> {
    pub view: View<'c>,
    pub operation: Operation,
    /// `None` where nobody has said who applies the manifests.
    pub user: Option<User>,
    pub resource: Resource<'r>,
    /// Empty for a kind that has none.
    pub namespace: &'r str,
    pub name: &'r str,
    pub object: Body<'r>,
    pub old_object: Option<&'r Value>,
    /// The typed form of the object, or of the workload whose controller sends it.
    pub workload: Option<&'r Object<Workload>>,
    /// A caller that knows more than the facts replaces it.
    pub namespace_object: Option<&'c Object<Namespace>>,
    pub purpose: Purpose,
}

/// Where a request is sent.
#[derive(Clone, Copy, Debug)]
pub struct Resource<'r> {
    pub api_version: &'r str,
    pub kind: &'r str,
    pub plural: &'r str,
    pub subresource: &'r str,
}

/// Where the object of a request is.
#[derive(Clone, Copy, Debug)]
pub enum Body<'r> {
    /// In the input. It is parsed only if a stage reads it.
    At(Origin),
    Given(&'r Value),
    /// A controller makes it from the object of the request before.
    Made,
    /// A deletion has none, and a caller may hold only the typed form.
    Absent,
}

/// What the answer is for, which decides how much is worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The verdict on the object, and on the pods that come of it.
    Verdict,
    /// That, with the whole pod and each change to it.
    Explanation,
    /// The API server's answer to this one request.
    Review,
    /// The verdict for a webhook, whose object the API server has completed and validated already.
    Webhook,
}

impl Resource<'static> {
    pub fn of(shape: &WorkloadKind) -> Self {
        Self { api_version: shape.api_version, kind: shape.name, plural: shape.plural, subresource: "" }
    }
}

impl<'r> Resource<'r> {
    pub fn group(&self) -> &'r str {
        group_of(self.api_version)
    }

    /// Whether this is the resource itself, and none of its subresources.
    pub fn is(&self, group: &str, plural: &str) -> bool {
        self.plural == plural && self.group() == group && self.subresource.is_empty()
    }
}

impl<'c, 'r> Request<'c, 'r> {
    /// The creation of a workload, as the facts describe it.
    pub fn of_workload(view: View<'c>, workload: &'r Object<Workload>) -> Self {
        let user = if workload.is_pod() { pod_creator(view, workload) } else { view.settings.user.clone() };
        let created = Self::creating(view, Resource::of(workload.shape), workload.namespace(), workload.name(), user);
        Self { object: Body::At(workload.origin), workload: Some(workload), ..created }
    }

    /// The creation of any other object, which is of this `kind`.
    pub fn of_object(view: View<'c>, kind: &'r StoredKind, object: &'r Listed) -> Self
    where
        'c: 'r,
    {
        let resource =
            Resource { api_version: &object.api_version, kind: &object.kind, plural: &kind.plural, subresource: "" };
        let namespace = kind.namespace(view.cluster, &object.namespace);
        let created = Self::creating(view, resource, namespace, &object.name, view.settings.user.clone());
        Self { object: Body::At(object.origin), ..created }
    }

    pub(crate) fn creating(
        view: View<'c>,
        resource: Resource<'r>,
        namespace: &'r str,
        name: &'r str,
        user: Option<User>,
    ) -> Self {
        Self {
            view,
            operation: Operation::Create,
            user,
            resource,
            namespace,
            name,
            object: Body::Absent,
            old_object: None,
            workload: None,
            namespace_object: view.namespace(namespace),
            purpose: Purpose::Verdict,
        }
    }

    /// The request that a controller sends once this object exists.
    pub(crate) fn next(&self) -> Option<Self> {
        let workload = self.workload.filter(|_| self.purpose != Purpose::Review && !self.is_new_pod())?;
        Some(Self {
            operation: Operation::Create,
            user: Some(User::impersonated(workload.shape.controller?, &[])),
            resource: Resource::of(WorkloadKind::POD),
            object: Body::Made,
            old_object: None,
            ..*self
        })
    }

    pub(crate) fn is_new_pod(&self) -> bool {
        self.operation == Operation::Create && self.resource.is("", "pods")
    }

    /// Whether a controller sends it, and not whoever applies the manifests.
    pub fn is_made(&self) -> bool {
        matches!(self.object, Body::Made)
    }

    /// Whether the object is a workload that was read from a server, and so has been through admission.
    pub fn is_stored(&self) -> bool {
        !self.is_made() && self.workload.is_some_and(|workload| workload.is_stored())
    }

    /// The keys whose values were taken out of the workload before it was stored in a snapshot. Wherever one of them is
    /// absent, it is unknown.
    pub fn redacted(&self) -> &'static [&'static str] {
        let is_listed = self.workload.is_some_and(|workload| workload.is_stored()) && self.view.snapshot().is_some();
        if is_listed { REDACTED_FIELDS } else { &[] }
    }

    /// The object as it is written.
    pub(crate) fn written(&self) -> Option<Cow<'r, Value>> {
        match self.object {
            Body::At(origin) => self.view.original(origin).map(Cow::Owned),
            Body::Given(object) => Some(Cow::Borrowed(object)),
            Body::Made | Body::Absent => None,
        }
    }

    /// The same as a tree, which costs far less.
    pub(crate) fn with_tree<T>(&self, work: impl FnOnce(Node<'_>) -> T) -> Option<T> {
        match self.object {
            Body::At(origin) => self.view.originals.with_tree(origin, work),
            Body::Given(object) => Tree::with_json(object, work),
            Body::Made | Body::Absent => None,
        }
    }
}

fn pod_creator(view: View<'_>, pod: &Object<Workload>) -> Option<User> {
    match pod.meta.controller().and_then(|owner| WorkloadKind::named(&owner.kind)?.controller) {
        Some(controller) => Some(User::impersonated(controller, &[])),
        None if pod.pod.is_mirror() && !pod.node_name.is_empty() => Some(User::node(&pod.node_name)),
        None => view.settings.user.clone(),
    }
}
