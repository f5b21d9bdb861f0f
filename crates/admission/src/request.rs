//! What is asked of admission.

use std::borrow::Cow;

use clearance_api::Update;
use clearance_cluster::{Cluster, View};
use clearance_manifest::{Listed, Node, Tree};
use clearance_model::{
    Namespace, Object,
    api_resource::group_of,
    install::Install,
    operated::Built,
    review::Operation,
    route::Origin,
    snapshot::REDACTED_FIELDS,
    user::User,
    workload::{Workload, WorkloadKind},
};
use serde_json::Value;

use crate::Earlier;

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
    /// The two objects with their defaults, where the manifest is applied over another.
    pub update: Option<&'r Update>,
    /// Where to look for that one, beside the facts.
    pub earlier: Option<&'r Earlier<'r>>,
    /// The typed form of the object, or of the workload whose controller sends it.
    pub workload: Option<&'r Object<Workload>>,
    /// A caller that knows more than the facts replaces it.
    pub namespace_object: Option<&'c Object<Namespace>>,
    pub purpose: Purpose,
    pub is_stored: bool,
    /// It follows from the user's own request, and nobody sends it now.
    pub is_consequence: bool,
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
        let user = if workload.is_pod() { pod_creator(view, workload) } else { sender(view, workload) };
        let (object, name) = match workload.built() {
            Some(built) => (Body::Given(&built.manifest), clearance_model::json::name(&built.manifest)),
            None => (Body::At(workload.origin), workload.name()),
        };
        let created = Self::creating(view, Resource::of(workload.shape), workload.namespace(), name, user);
        Self { object, workload: Some(workload), is_stored: workload.is_stored(), ..created }
    }

    /// The creation of any other object.
    pub fn of_object(cluster: &'c Cluster, object: &'r Listed) -> Self
    where
        'c: 'r,
    {
        let view = View { cluster, source: Some(object.origin.source) };
        let kind = cluster.kind(group_of(&object.api_version), &object.kind);
        let plural = kind.map_or("", |kind| &kind.plural);
        let resource = Resource { api_version: &object.api_version, kind: &object.kind, plural, subresource: "" };
        let namespace = kind.map_or(&*object.namespace, |kind| kind.namespace(cluster, &object.namespace));
        let created = Self::creating(view, resource, namespace, &object.name, view.settings.user.clone());
        Self { object: Body::At(object.origin), is_stored: object.is_stored, ..created }
    }

    /// With the input of an earlier commit.
    #[must_use]
    pub fn after(self, earlier: Option<&'r Earlier<'r>>) -> Self {
        Self { earlier, ..self }
    }

    /// The same write, of an object that the caller holds.
    pub fn with(self, operation: Operation, object: Body<'r>, old_object: Option<&'r Value>, purpose: Purpose) -> Self {
        Self { operation, object, old_object, purpose, ..self }
    }

    /// The same manifest, applied over another object.
    pub(crate) fn over(self, update: &'r Update) -> Self {
        Self { operation: Operation::Update, old_object: Some(&update.old), update: Some(update), ..self }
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
            update: None,
            earlier: None,
            is_stored: false,
            is_consequence: false,
            workload: None,
            namespace_object: view.namespace(namespace),
            purpose: Purpose::Verdict,
        }
    }

    /// The request that a controller sends once this object exists. After the update of a pod, it is the creation that
    /// the pod would need to be replaced.
    pub(crate) fn next(&self) -> Option<Self> {
        let shape = self.shape().filter(|_| self.purpose != Purpose::Review && !self.is_new_pod())?;
        let creator = shape.child_creator().map(|name| User::impersonated(name, &[]));
        Some(Self {
            operation: Operation::Create,
            user: creator.or_else(|| self.user.clone()),
            resource: Resource::of(shape.child().unwrap_or(shape)),
            object: if shape.controller.is_some() { Body::Made } else { self.object },
            old_object: None,
            update: None,
            is_consequence: true,
            ..*self
        })
    }

    /// The kind of this request's own object, if it holds a pod.
    pub fn shape(&self) -> Option<&'static WorkloadKind> {
        self.workload
            .and_then(|own| if self.is_made() { WorkloadKind::named(self.resource.kind) } else { Some(own.shape) })
    }

    /// How an operator builds the workload, where the input has only its custom resource.
    pub fn built(&self) -> Option<&'r Built> {
        self.workload?.body.built()
    }

    pub(crate) fn is_consequence(&self) -> bool {
        self.is_consequence
    }

    /// How the object is applied.
    pub(crate) fn install(&self) -> Install {
        if let Body::At(origin) = self.object { self.view.install_of(origin) } else { Install::default() }
    }

    pub fn is_new_pod(&self) -> bool {
        self.operation == Operation::Create && self.resource.is("", "pods")
    }

    /// Whether a controller sends it, and not whoever applies the manifests.
    pub fn is_made(&self) -> bool {
        matches!(self.object, Body::Made)
    }

    /// Whether the object was read from a server, and so has been through admission.
    pub fn is_stored(&self) -> bool {
        !self.is_made() && self.is_stored
    }

    /// The keys whose values were taken out of the workload before it was stored in a snapshot. Wherever one of them is
    /// absent, it is unknown.
    pub fn redacted(&self) -> &'static [&'static str] {
        let is_listed = self.workload.is_some_and(|workload| workload.is_stored()) && self.view.snapshot().is_some();
        if is_listed { REDACTED_FIELDS } else { &[] }
    }

    /// Whether the old object is one of those.
    pub fn replaces_redacted(&self) -> bool {
        self.update.is_some_and(|update| !update.redacted.is_empty())
    }

    /// The object as it is sent.
    pub(crate) fn written(&self) -> Option<Cow<'r, Value>> {
        match self.object {
            _ if let Some(update) = self.update => Some(Cow::Borrowed(&update.new)),
            Body::At(origin) => self.view.original(origin).map(Cow::Owned),
            Body::Given(object) => Some(Cow::Borrowed(object)),
            Body::Made | Body::Absent => None,
        }
    }

    /// The manifest as a tree, which costs far less.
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
        None => sender(view, pod),
    }
}

/// Who sends the workload's own object: its operator, or else whoever applies the manifests.
fn sender(view: View<'_>, workload: &Workload) -> Option<User> {
    match &workload.operated {
        Some(operated) if operated.operator.is_some() || operated.built.is_some() => {
            operated.operator.as_ref().map(|account| account.user())
        }
        _ => view.settings.user.clone(),
    }
}
