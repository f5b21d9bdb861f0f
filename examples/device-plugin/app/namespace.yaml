apiVersion: v1
kind: Namespace
metadata:
  name: devices
  annotations:
    openshift.io/sa.scc.uid-range: 1000700000/10000
    openshift.io/sa.scc.supplemental-groups: 1000700000/10000
    openshift.io/sa.scc.mcs: s0:c26,c25
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
  namespace: devices
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plugin
  namespace: devices
