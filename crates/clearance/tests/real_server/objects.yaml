# One valid object of each kind. NAME stands for a name of its own in each case.
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, namespace: shop, labels: {app: web}, annotations: {example.com/note: text}}
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 60
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      restartPolicy: Always
      dnsPolicy: ClusterFirst
      nodeSelector: {disk: ssd}
      tolerations: [{key: spot, operator: Equal, value: a, effect: NoExecute, tolerationSeconds: 5}]
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 5, preference: {matchExpressions: [{key: zone, operator: In, values: [a]}]}}
      volumes:
        - {name: settings, configMap: {name: settings, defaultMode: 420, items: [{key: a, path: a}]}}
        - {name: scratch, emptyDir: {sizeLimit: 1Gi}}
      containers:
        - name: web
          image: web
          imagePullPolicy: Always
          ports: [{name: http, containerPort: 8080, protocol: TCP}]
          env:
            - {name: MODE, value: fast}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: one}}}
          resources: {requests: {cpu: 100m}, limits: {cpu: '1', memory: 1Gi}}
          volumeMounts: [{name: settings, mountPath: /etc/web, subPath: a}]
          livenessProbe: {httpGet: {path: /, port: http, scheme: HTTP}, periodSeconds: 5, successThreshold: 1}
          lifecycle: {preStop: {exec: {command: [stop]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: NAME, namespace: shop}
spec:
  serviceName: db
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  selector: {matchExpressions: [{key: app, operator: In, values: [db]}]}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: NAME, namespace: shop}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%}}
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: agent}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: NAME, namespace: shop}
spec:
  completions: 2
  parallelism: 1
  backoffLimit: 3
  completionMode: Indexed
  activeDeadlineSeconds: 60
  template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: NAME, namespace: shop}
spec:
  schedule: '*/5 1-3 * * MON'
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: job, image: job}]}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: NAME, namespace: shop}
spec:
  hostname: one
  activeDeadlineSeconds: 60
  hostAliases: [{ip: 10.0.0.1, hostnames: [db]}]
  dnsConfig: {nameservers: [10.0.0.2], searches: [shop.test]}
  containers: [{name: one, image: one, readinessProbe: {tcpSocket: {port: 80}}}]
---
apiVersion: v1
kind: Service
metadata: {name: NAME, namespace: shop}
spec:
  type: ClusterIP
  clusterIP: None
  sessionAffinity: ClientIP
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http, protocol: TCP}, {name: dns, port: 53, protocol: UDP}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: NAME, namespace: shop}
immutable: true
data: {a: one}
binaryData: {b: dHdv}
---
apiVersion: v1
kind: Secret
metadata: {name: NAME, namespace: shop}
type: kubernetes.io/tls
data: {tls.crt: b25l}
stringData: {tls.key: two}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: NAME, namespace: shop}
spec: {accessModes: [ReadWriteOnce], storageClassName: fast, volumeMode: Filesystem, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: NAME}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  persistentVolumeReclaimPolicy: Retain
  nfs: {server: files.test, path: /share}
---
apiVersion: v1
kind: LimitRange
metadata: {name: NAME, namespace: other}
spec: {limits: [{type: Container, min: {cpu: 10m}, max: {cpu: '2'}, default: {cpu: '1'}, defaultRequest: {cpu: 100m}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: NAME, namespace: other}
spec: {hard: {pods: '10', requests.cpu: '4'}, scopes: [NotTerminating]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: NAME, namespace: shop}
spec:
  ingressClassName: edge
  tls: [{hosts: [shop.test], secretName: tls}]
  rules:
    - host: shop.test
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: NAME, namespace: shop}
spec:
  podSelector: {matchLabels: {app: web}}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}], ports: [{port: 80, endPort: 90, protocol: TCP}]}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: NAME, namespace: shop}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: NAME, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 4
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
  behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 30}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: NAME, namespace: shop}
rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: NAME}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: web, namespace: shop}, {apiGroup: rbac.authorization.k8s.io, kind: Group, name: ops}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: NAME}
provisioner: disk.example.com
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
parameters: {type: fast}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: NAME}
value: 1000
preemptionPolicy: Never
---
apiVersion: example.com/v1
kind: Cache
metadata: {name: NAME, namespace: shop}
spec: {engine: memory, size: 2, most: 4, address: 10.0.0.1, port: http, shards: [{name: a, weight: 1}, {name: b}], tags: [a, b]}
