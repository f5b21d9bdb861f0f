apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: shop
  namespace: garden-retail
spec:
  kubernetes:
    version: 1.25.4
    kubeAPIServer:
      admissionPlugins:
        - name: PodSecurityPolicy
          disabled: true
        - name: PodSecurity
          config:
            apiVersion: pod-security.admission.config.k8s.io/v1
            kind: PodSecurityConfiguration
            defaults:
              enforce: baseline
            exemptions:
              namespaces: [kube-system]
