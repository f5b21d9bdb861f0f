//! The labels and booleans that OpenShift's MachineConfigs set on the nodes.

use std::sync::OnceLock;

use clearance_cluster::{Cluster, View};
use clearance_manifest::Node;
use clearance_model::{Text, fields::Fields, selinux::SelinuxSettings};

struct NodePolicy(SelinuxSettings);

/// Where the nodes differ from the tables. The configuration wins over a MachineConfig.
pub fn policy<'c>(view: View<'c>) -> &'c SelinuxSettings {
    &view.cluster.derived::<OnceLock<NodePolicy>>().get_or_init(|| NodePolicy(read(view.cluster))).0
}

fn read(cluster: &Cluster) -> SelinuxSettings {
    let mut policy = cluster.settings.selinux_policy.clone();
    // The operator applies them by name, so the last one wins.
    let mut all: Vec<_> = cluster.others.iter().filter(|listed| listed.kind == "MachineConfig").collect();
    all.sort_by(|a, b| (&b.name, b.origin).cmp(&(&a.name, a.origin)));
    for listed in all {
        let texts = cluster.originals.with_tree(listed.origin, texts).unwrap_or_default();
        texts.iter().for_each(|text| take_settings(text, &mut policy));
    }
    policy
}

/// Its units that are not switched off, and the files that it writes.
fn texts(object: Node<'_>) -> Vec<String> {
    let list = |keys: [&str; 2]| object.follow(&["spec", "config", keys[0], keys[1]]).into_iter().flat_map(Node::items);
    let is_on = |unit: &Node<'_>| {
        unit.field("enabled").is_none_or(|flag| flag.held() != clearance_model::fields::Held::Bool(false))
    };
    let units = list(["systemd", "units"]).filter(is_on).flat_map(|unit| unit.each("dropins").chain([unit]));
    let files = list(["storage", "files"]).filter_map(|file| {
        let (head, data) = file.field("contents")?.text("source").strip_prefix("data:")?.split_once(',')?;
        match head.ends_with("base64") {
            true => String::from_utf8(data_encoding::BASE64_MIME.decode(data.as_bytes()).ok()?).ok(),
            false => Some(percent_encoding::percent_decode_str(data).decode_utf8_lossy().into()),
        }
    });
    units.map(|unit| unit.text("contents").to_owned()).chain(files).collect()
}

fn take_settings(text: &str, policy: &mut SelinuxSettings) {
    let lines = || text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let mut label = |path: &str, name: &str| {
        // `semanage` takes a pattern, such as `/data(/.*)?`.
        let path = path.split(['(', '*']).next().unwrap_or(path).trim_end_matches('.');
        if path.starts_with('/') && name.ends_with("_t") {
            policy.paths.entry(path.into()).or_insert(name.into());
        }
    };
    let type_in = |context: &str| context.split(':').nth(2).map(Text::from);
    let mount_point = lines().find_map(|line| line.strip_prefix("Where="));
    let context = lines().find_map(|line| type_in(line.strip_prefix("Options=")?.split_once("context=")?.1));
    mount_point.zip(context).iter().for_each(|(path, name)| label(path, name));
    for command in lines().flat_map(|line| line.split([';', '&', '|'])) {
        let words = command.split([' ', '\t', '=', '"', '\'']).filter(|word| !word.is_empty());
        let mut words =
            words.skip_while(|word| !["chcon", "semanage", "setsebool"].iter().any(|name| word.ends_with(name)));
        let (Some(program), words) = (words.next(), words.collect::<Vec<_>>()) else { continue };
        if program.ends_with("setsebool") {
            let settings: Vec<_> = words.into_iter().filter(|word| !word.starts_with('-')).collect();
            for [name, state] in settings.as_chunks().0 {
                policy.booleans.entry((*name).into()).or_insert(["on", "1", "true"].contains(state));
            }
        } else if let Some(name) =
            words.iter().find_map(|word| type_in(word).or(word.ends_with("_t").then(|| (*word).into())))
        {
            words.iter().filter(|_| !words.contains(&"-d")).for_each(|path| label(path, &name));
        }
    }
}
