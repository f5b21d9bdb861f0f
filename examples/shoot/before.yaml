apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: shop
  namespace: garden-retail
spec:
  kubernetes:
    version: 1.24.8
    allowPrivilegedContainers: false
    kubeAPIServer:
      admissionPlugins:
        - name: PodSecurity
          config:
            apiVersion: pod-security.admission.config.k8s.io/v1beta1
            kind: PodSecurityConfiguration
            exemptions:
              usernames: [release-pipeline]
