name: clearance
description: Checks what Kubernetes or OpenShift will do to your workloads, and uploads the findings to code scanning.
inputs:
  path:
    description: The file or directory to check.
    default: .
  arguments:
    description: More flags for `clearance check`, one on each line, such as `--platform=openshift`.
    default: ""
  category:
    description: What tells this upload from the others of one commit, as when a workflow checks for several clusters.
    default: clearance
  vendor:
    description: Whether to fetch the remote charts, bases and Git sources first, and cache them for later runs.
    default: "false"
  vendor-arguments:
    description: More flags for `clearance vendor`, one on each line, such as `--against=origin/main`.
    default: ""
runs:
  using: composite
  steps:
    - name: Install clearance
      shell: bash
      env:
        REPOSITORY: ${{ github.action_repository }}
        REF: ${{ github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/install"'
    - name: List what is remote
      id: remote
      if: inputs.vendor == 'true'
      shell: bash
      env:
        TARGET: ${{ inputs.path }}
        ARGUMENTS: ${{ inputs.vendor-arguments }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/vendor" list'
    - name: Cache the vendor folder
      if: inputs.vendor == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ steps.remote.outputs.folder }}
        key: clearance-vendor-1-${{ steps.remote.outputs.key }}
        restore-keys: clearance-vendor-1-
    - name: Fetch what the cache lacks
      if: inputs.vendor == 'true'
      shell: bash
      env:
        TARGET: ${{ inputs.path }}
        ARGUMENTS: ${{ inputs.vendor-arguments }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/vendor" fetch'
    - name: Check
      id: check
      shell: bash
      env:
        TARGET: ${{ inputs.path }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/check"'
    - name: Upload the findings
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ runner.temp }}/clearance.sarif
        category: ${{ inputs.category }}
    - name: Fail on errors
      shell: bash
      env:
        STATUS: ${{ steps.check.outputs.status }}
      run: exit "$STATUS"
