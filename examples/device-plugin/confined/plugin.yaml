apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: plugin
  namespace: devices
spec:
  selector:
    matchLabels:
      app: plugin
  template:
    metadata:
      labels:
        app: plugin
    spec:
      serviceAccountName: plugin
      initContainers:
        - name: feature-hook
          image: registry.example/devices/feature-hook:0.8
          securityContext:
            seLinuxOptions:
              type: container_device_plugin_init_t
          volumeMounts:
            - name: feature-hooks
              mountPath: /etc/kubernetes/node-feature-discovery/source.d
      containers:
        - name: plugin
          image: registry.example/devices/plugin:0.8
          securityContext:
            seLinuxOptions:
              type: container_device_plugin_t
          volumeMounts:
            - name: sockets
              mountPath: /var/lib/kubelet/device-plugins
      volumes:
        - name: feature-hooks
          hostPath:
            path: /etc/kubernetes/node-feature-discovery/source.d
            type: DirectoryOrCreate
        - name: sockets
          hostPath:
            path: /var/lib/kubelet/device-plugins
