name: clearance
description: Checks what Kubernetes or OpenShift will do to your workloads, and uploads the findings to code scanning.
inputs:
  path:
    description: The file or directory to check.
    default: .
  arguments:
    description: More flags for `clearance check`, one on each line, such as `--platform=openshift`.
    default: ""
runs:
  using: composite
  steps:
    - name: Install clearance
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/crates/clearance"
    - name: Check
      id: check
      shell: bash
      env:
        TARGET: ${{ inputs.path }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        flags=()
        while IFS= read -r flag; do
          if [ -n "$flag" ]; then flags+=("$flag"); fi
        done <<< "$ARGUMENTS"
        status=0
        clearance check -o sarif "${flags[@]}" -- "$TARGET" > "$RUNNER_TEMP/clearance.sarif" || status=$?
        echo "status=$status" >> "$GITHUB_OUTPUT"
        test -s "$RUNNER_TEMP/clearance.sarif"
    - name: Upload the findings
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ runner.temp }}/clearance.sarif
        category: clearance
    - name: Fail on errors
      shell: bash
      env:
        STATUS: ${{ steps.check.outputs.status }}
      run: exit "$STATUS"
