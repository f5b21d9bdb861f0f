//! What a Kubernetes or OpenShift cluster does to a workload, as pure functions.
