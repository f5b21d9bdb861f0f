image:
  # Build it from the Containerfile, and push it to a registry that the cluster pulls from.
  repository: clearance
  # The default is the chart's appVersion.
  tag: ""
  pullSecrets: []

# Whether the cluster has SCCs. Left null, the chart asks the cluster.
openshift: null

replicas: 2
logLevel: info
nodeSelector: {}
tolerations: []
priorityClassName: ""

webhook:
  enabled: true
  # Where the serving certificate comes from: generated, cert-manager or service-ca.
  certificate: generated
  # With Fail, no workload can be written while the webhook is down, except in the namespaces below.
  failurePolicy: Ignore
  # Never sent to the webhook. Nor are kube-system, the release's namespace and OpenShift's run levels.
  excludedNamespaces: []
  # The content of .clearance.yaml.
  config:
    version: 1
    webhook:
      mode: warn
  # What `check --write-baseline` wrote: --set-file webhook.baseline=baseline.json
  baseline: ""
  resources:
    requests: {cpu: 50m, memory: 64Mi}

controller:
  # Needs Kubernetes 1.30, for its ValidatingAdmissionPolicy.
  enabled: true
  # All that a grant can name. The controller gets `use` on these SCCs and `bind` on these ClusterRoles.
  sccs: []
  clusterRoles: []
  # Lets the controller read ClusterRoles and edit the SCCs above, which `spec.adopt` can need.
  adoption: false
  resources:
    requests: {cpu: 10m, memory: 32Mi}
