//! Lets a chart see only the API versions that the cluster serves, as it does when it is installed.
//!
//! `helm template` puts every built-in version that it has ever known before ours, and has no flag against that. So each
//! chart of the copy gets a template that runs first, and cuts those off.

use std::sync::LazyLock;

use clearance_model::pattern::pattern;
use regex_lite::Regex;

use super::Chart;

/// Given to `--api-versions` before the others.
pub(super) const FIRST: &str = "clearance.invalid/served";
/// Helm runs the templates with the longest paths first.
const FILE: &str = "templates/z/z/z/z/z/z/z/z/z/z/z/z/served.yaml";
const TEMPLATE: &str = r#"{{- $all := .Capabilities }}{{ $first := 0 }}
{{- range $at, $one := $all.APIVersions }}{{ if eq $one "FIRST" }}{{ $first = add1 $at }}{{ end }}{{ end }}
{{- $release := dict "Version" $all.KubeVersion.Version "GitVersion" $all.KubeVersion.Version "String" $all.KubeVersion.Version
    "Major" $all.KubeVersion.Major "Minor" $all.KubeVersion.Minor }}
{{- $_ := set . "Capabilities" (dict "APIVersions" (slice $all.APIVersions $first) "KubeVersion" $release "HelmVersion" $all.HelmVersion) }}"#;

pub(super) fn is_asked_by(chart: &Chart) -> bool {
    let asks = |text: &str| text.contains("APIVersions");
    chart.all_templates().any(|(.., text)| asks(text))
}

pub(super) fn restrict(chart: &mut Chart) {
    // Printed as a whole, Helm's own value gives its version, and ours would not.
    static PRINTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\{\{-?\s*\$?\.Capabilities\.KubeVersion)(\s*-?\}\})"));
    for (_, bytes) in chart.files.iter_mut().filter(|(name, _)| name.starts_with("templates/")) {
        if let Some(text) = str::from_utf8(bytes).ok().filter(|text| text.contains(".KubeVersion")) {
            *bytes = PRINTED.replace_all(text, "$1.Version$2").into_owned().into();
        }
    }
    if !chart.metadata.is_library() {
        chart.files.insert(FILE.into(), TEMPLATE.replace("FIRST", FIRST).into());
    }
    chart.subcharts.iter_mut().for_each(restrict);
}
