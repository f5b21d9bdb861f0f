//! An API server as a container: a static pod, or a Deployment of a hosted control plane.

use clearance_model::{Object, pod::Container, route, route::Route, workload::Workload};

use super::{
    ApiServer, Flag, Release, ServerSource,
    api_server::{FlagsForm, Spelling},
};

/// One word of a command line.
struct Word {
    text: String,
    route: Route,
    /// It is part of a shell script.
    scripted: bool,
}

pub(super) fn api_server(workload: &Object<Workload>) -> Option<Object<ApiServer>> {
    let mut containers = workload.pod.spec.containers.iter().enumerate();
    containers.find_map(|(index, container)| {
        let mentioned = |text: &clearance_model::Text| text.contains("apiserver");
        if !(mentioned(&container.image) || container.command.iter().chain(&container.args).any(mentioned)) {
            return None;
        }
        read(workload, container, &workload.pod_route(&route!["spec", "containers", index]))
    })
}

fn read(workload: &Object<Workload>, container: &Container, route: &Route) -> Option<Object<ApiServer>> {
    let image = container.image.split('@').next()?.rsplit('/').next()?;
    let (program, tag) = image.split_once(':').unwrap_or((image, ""));
    let words = words(container, route);
    let start = match start(&words) {
        Some(start) => start,
        None if container.command.is_empty() && program.starts_with("kube-apiserver") => 0,
        None => return None,
    };
    let flags = flags(&words[start..]);
    // Sidecars and health checks mention the server too, and OpenShift keeps the flags in a file of its own.
    let has = |name: &str| flags.iter().any(|flag| flag.name == name);
    let runs_directly = start == 1 && !words[0].scripted && !container.command.is_empty();
    let is_stock_image = matches!(program.trim_end_matches("-amd64"), "kube-apiserver" | "hyperkube");
    if !(runs_directly || is_stock_image || has("etcd-servers")) || has("openshift-config") {
        return None;
    }
    let is_static = workload.is_pod()
        && matches!(workload.namespace(), "kube-system" | "default")
        && workload.meta.controller().is_none_or(|owner| owner.kind == "Node");
    Some(workload.with(ApiServer {
        installer: if is_static { ServerSource::StaticPod } else { ServerSource::Controller },
        release: Release::parse(tag),
        flags,
        route: route.clone().to(if container.args.is_empty() { "command" } else { "args" }),
        form: if words.iter().any(|word| word.scripted) { FlagsForm::Embedded } else { FlagsForm::Arguments },
    }))
}

fn words(container: &Container, route: &Route) -> Vec<Word> {
    let mut words = Vec::new();
    let mut is_script = false;
    for (key, list) in [("command", &container.command), ("args", &container.args)] {
        for (index, text) in list.iter().enumerate() {
            let route = route.clone().to(key).to(index);
            let parts = if is_script { script_words(text) } else { vec![text.to_string()] };
            words.extend(parts.into_iter().map(|text| Word { text, route: route.clone(), scripted: is_script }));
            is_script = text.starts_with('-') && !text.starts_with("--") && text.contains('c');
        }
    }
    words
}

fn script_words(script: &str) -> Vec<String> {
    let joined = script.replace("\\\n", " ");
    shlex::split(&joined).unwrap_or_else(|| joined.split_whitespace().map(String::from).collect())
}

/// The position of the word after the program's name.
fn start(words: &[Word]) -> Option<usize> {
    let program = |index: usize| words[index].text.rsplit('/').next().unwrap_or_default();
    let is_server = |&index: &usize| match program(index) {
        _ if words[index].text.starts_with('-') => false,
        "kube-apiserver" => true,
        "apiserver" => index > 0 && program(index - 1) == "hyperkube",
        _ => false,
    };
    (0..words.len()).find(is_server).map(|index| index + 1)
}

fn flags(words: &[Word]) -> Vec<Flag> {
    let flag = |(index, word): (usize, &Word)| {
        let spelled = |plain| if word.scripted { Spelling::Embedded } else { plain };
        let text = word.text.strip_prefix("--")?;
        Some(match (text.split_once('='), words.get(index + 1).filter(|next| !next.text.starts_with('-'))) {
            (Some((name, value)), _) => Flag::new(name, value, word.route.clone(), spelled(Spelling::Argument)),
            (None, Some(next)) => Flag::new(text, &next.text, next.route.clone(), spelled(Spelling::Value)),
            (None, None) => Flag::new(text, "true", word.route.clone(), spelled(Spelling::Argument)),
        })
    };
    words.iter().enumerate().filter_map(flag).collect()
}
