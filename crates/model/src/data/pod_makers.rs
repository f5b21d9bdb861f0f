//! The well-known kinds from which something other than Kubernetes makes pods.

/// The API group and the kinds that `clearance` renders itself, where it is given their files.
const RENDERED: &[(&str, &str)] = &[
    ("argoproj.io", "Application ApplicationSet"),
    ("helm.toolkit.fluxcd.io", "HelmRelease"),
    ("kustomize.toolkit.fluxcd.io", "Kustomization"),
    ("template.openshift.io", "Template"),
];

/// Those whose pods only their operator knows.
const OPERATED: &[(&str, &str)] = &[
    ("acid.zalan.do", "postgresql"),
    ("actions.github.com", "AutoscalingRunnerSet"),
    ("agent.k8s.elastic.co", "Agent"),
    ("apps.kruise.io", "AdvancedCronJob BroadcastJob CloneSet DaemonSet StatefulSet"),
    ("argoproj.io", "ArgoCD CronWorkflow EventBus EventSource Sensor Workflow"),
    ("beat.k8s.elastic.co", "Beat"),
    ("broker.amq.io", "ActiveMQArtemis"),
    ("build.openshift.io", "BuildConfig"),
    ("ceph.rook.io", "CephCluster CephFilesystem CephObjectStore"),
    ("clickhouse.altinity.com", "ClickHouseInstallation"),
    ("datasciencecluster.opendatahub.io", "DataScienceCluster"),
    ("elasticsearch.k8s.elastic.co", "Elasticsearch"),
    ("flink.apache.org", "FlinkDeployment"),
    ("fluxcd.controlplane.io", "FluxInstance ResourceSet"),
    ("grafana.integreatly.org", "Grafana"),
    ("helm.cattle.io", "HelmChart"),
    ("jaegertracing.io", "Jaeger"),
    ("jobset.x-k8s.io", "JobSet"),
    ("k8s.keycloak.org", "Keycloak"),
    ("k8s.mariadb.com", "MariaDB"),
    ("kafka.strimzi.io", "Kafka KafkaBridge KafkaConnect KafkaMirrorMaker2"),
    ("keda.sh", "ScaledJob"),
    ("kibana.k8s.elastic.co", "Kibana"),
    ("kubeflow.org", "MPIJob Notebook PyTorchJob TFJob"),
    ("kubevirt.io", "VirtualMachine VirtualMachineInstance"),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"),
    ("loki.grafana.com", "LokiStack"),
    ("minio.min.io", "Tenant"),
    ("mongodbcommunity.mongodb.com", "MongoDBCommunity"),
    ("monitoring.coreos.com", "Alertmanager Prometheus PrometheusAgent ThanosRuler"),
    ("nfd.openshift.io", "NodeFeatureDiscovery"),
    ("nvidia.com", "ClusterPolicy"),
    ("ocs.openshift.io", "StorageCluster"),
    ("opentelemetry.io", "OpenTelemetryCollector"),
    ("operator.victoriametrics.com", "VLSingle VMAgent VMAlert VMAlertmanager VMCluster VMSingle"),
    ("operators.coreos.com", "CatalogSource Subscription"),
    ("org.eclipse.che", "CheCluster"),
    ("postgres-operator.crunchydata.com", "PostgresCluster"),
    ("postgresql.cnpg.io", "Cluster Pooler"),
    ("pxc.percona.com", "PerconaXtraDBCluster"),
    ("rabbitmq.com", "RabbitmqCluster"),
    ("ray.io", "RayCluster RayJob RayService"),
    ("serving.knative.dev", "Service"),
    ("serving.kserve.io", "InferenceService"),
    ("sparkoperator.k8s.io", "ScheduledSparkApplication SparkApplication"),
    ("tekton.dev", "PipelineRun TaskRun"),
    ("tempo.grafana.com", "TempoStack"),
    ("volsync.backube", "ReplicationDestination ReplicationSource"),
    ("workspace.devfile.io", "DevWorkspace"),
];

/// The kinds that only configure an operator, or the pods of another kind. `*` is every kind of the group that is in no
/// table above.
const WITHOUT_PODS: &[(&str, &str)] = &[
    ("argoproj.io", "AppProject"),
    ("cert-manager.io", "Certificate CertificateRequest"),
    ("cilium.io", "*"),
    ("controller.devfile.io", "*"),
    ("external-secrets.io", "*"),
    ("fpga.intel.com", "*"),
    ("grafana.integreatly.org", "*"),
    ("image.toolkit.fluxcd.io", "*"),
    ("kafka.strimzi.io", "KafkaConnector KafkaRebalance KafkaTopic KafkaUser"),
    ("keda.sh", "ClusterTriggerAuthentication ScaledObject TriggerAuthentication"),
    ("monitoring.coreos.com", "*"),
    ("networking.istio.io", "*"),
    ("notification.toolkit.fluxcd.io", "*"),
    ("operators.coreos.com", "ClusterServiceVersion InstallPlan OperatorCondition"),
    ("postgresql.cnpg.io", "*"),
    ("security.istio.io", "*"),
    ("source.toolkit.fluxcd.io", "*"),
    ("telemetry.istio.io", "*"),
];

/// Whether a kind that [`find`] does not know is known to make no pods, though its operator makes some.
pub fn makes_none(group: &str, kind: &str) -> bool {
    WITHOUT_PODS.iter().any(|(own, kinds)| *own == group && kinds.split(' ').any(|own| own == "*" || own == kind))
}

/// What makes the pods of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    Renderer,
    Operator,
}

/// The kind's name, if it is one of these.
pub fn find(api_version: &str, kind: &str) -> Option<(&'static str, Maker)> {
    let group = match api_version.split_once('/') {
        Some((group, _)) => group,
        None if kind == "Template" => "template.openshift.io",
        None => return None,
    };
    let among = |table: &[(&str, &'static str)]| {
        let row = table.binary_search_by_key(&group, |(group, _)| group).ok()?;
        table[row].1.split(' ').find(|known| *known == kind)
    };
    among(RENDERED).map(|kind| (kind, Maker::Renderer)).or_else(|| Some((among(OPERATED)?, Maker::Operator)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tables_are_sorted_by_group() {
        assert!([super::RENDERED, super::OPERATED].iter().all(|table| table.is_sorted()));
    }
}
