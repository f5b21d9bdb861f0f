# `krew-manifest` fills in the release, and adds a platform for each of its archives.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: clearance
spec:
  version: "@VERSION@"
  homepage: "@HOMEPAGE@"
  shortDescription: Predict what admission and nodes do to a workload
  description: |
    Tells what RBAC, SCCs, Pod Security, fsGroup and SELinux will do to a workload,
    why, and the least change or grant that makes it work.
  platforms:
