# A post-renderer for Helm 4. It runs the `clearance` that is on the path.
apiVersion: v1
type: postrenderer/v1
name: clearance
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: clearance
      args: [fix, "-"]
