# A verdict depends on other files, so the whole repository is checked. `args` can name a folder instead.
- id: clearance
  name: clearance
  description: Checks what Kubernetes or OpenShift will do to the workloads in this repository.
  entry: clearance check
  language: system
  files: \.(ya?ml|json)$
  pass_filenames: false
