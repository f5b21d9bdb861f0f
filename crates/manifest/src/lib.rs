//! Reads Kubernetes manifests as kubectl does, and finds the line behind a field.
