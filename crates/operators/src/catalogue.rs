//! The recipe for a kind: the user's own, or else a built-in one. A file of those is read when it is first needed.

use std::sync::{Arc, OnceLock};

use clearance_manifest::settings_in;
use clearance_model::recipe::Recipe;
use itertools::Itertools;

use crate::compiled::Compiled;

macro_rules! files {
    ($($name:literal: $kinds:literal;)*) => {
        /// Each file, with the kinds that it has recipes for. A line is a group and its kinds.
        const FILES: &[(&str, &str)] = &[$((include_str!(concat!("../recipes/", $name, ".yaml")), $kinds),)*];
    };
}

files! {
    "argo-workflows": "argoproj.io Workflow WorkflowTemplate ClusterWorkflowTemplate CronWorkflow";
    "cloudnative-pg": "postgresql.cnpg.io Cluster Pooler";
    "devworkspace": "workspace.devfile.io DevWorkspace";
    "intel-device-plugins": "deviceplugin.intel.com DlbDevicePlugin DsaDevicePlugin FpgaDevicePlugin GpuDevicePlugin
                             deviceplugin.intel.com IaaDevicePlugin NpuDevicePlugin QatDevicePlugin SgxDevicePlugin";
    "prometheus": "monitoring.coreos.com Prometheus PrometheusAgent Alertmanager ThanosRuler";
    "tekton": "tekton.dev Task ClusterTask TaskRun Pipeline PipelineRun";
    "templates": "actions.github.com AutoscalingRunnerSet
                  apps.kruise.io AdvancedCronJob BroadcastJob CloneSet DaemonSet StatefulSet
                  cert-manager.io ClusterIssuer Issuer
                  jobset.x-k8s.io JobSet
                  keda.sh ScaledJob
                  kubeflow.org JAXJob MPIJob Notebook PaddleJob PyTorchJob TFJob XGBoostJob
                  leaderworkerset.x-k8s.io LeaderWorkerSet
                  ray.io RayCluster RayJob RayService
                  serving.knative.dev Service Configuration";
}

type Recipes = Result<Vec<Arc<Compiled>>, String>;

static READ: [OnceLock<Recipes>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];

fn is_for(recipe: &Recipe, group: &str, kind: &str) -> bool {
    recipe.group == group && recipe.kinds.iter().any(|own| own == kind)
}

fn read(file: &str) -> Recipes {
    let recipes: Vec<Recipe> = settings_in(file).map_err(|error| error.to_string())?;
    recipes.into_iter().map(|recipe| Compiled::new(recipe).map(Arc::new)).collect()
}

fn kinds(index: &str) -> impl Iterator<Item = (&str, &str)> {
    index
        .lines()
        .filter_map(|line| line.trim().split_once(' '))
        .flat_map(|(group, kinds)| kinds.split(' ').map(move |kind| (group, kind)))
}

/// The error says why the recipe does not compile.
pub(crate) fn find(own: &[Recipe], group: &str, kind: &str) -> Result<Option<Arc<Compiled>>, String> {
    if let Some(recipe) = own.iter().rfind(|recipe| is_for(recipe, group, kind)) {
        return Ok(Some(Compiled::new(recipe.clone())?.into()));
    }
    let Some(position) = FILES.iter().position(|(_, index)| kinds(index).contains(&(group, kind))) else {
        return Ok(None);
    };
    let recipes = READ[position].get_or_init(|| read(FILES[position].0)).as_ref().map_err(String::clone)?;
    Ok(recipes.iter().find(|one| is_for(&one.recipe, group, kind)).cloned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_compiles_and_has_the_kinds_that_its_index_names() {
        for (file, index) in FILES {
            let recipes = read(file).unwrap_or_else(|error| panic!("{index}: {error}"));
            let own =
                recipes.iter().flat_map(|one| one.recipe.kinds.iter().map(|kind| (&*one.recipe.group, kind.as_str())));
            assert_eq!(own.sorted().collect_vec(), kinds(index).sorted().collect_vec());
        }
    }
}
