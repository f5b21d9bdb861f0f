//! The files and modes of the volumes that the kubelet writes itself.

use clearance_model::fields::Fields;

use super::field::Field;

const MODES: std::ops::RangeInclusive<i64> = 0..=0o777;

pub(super) fn validate<'t, N: Fields<'t>>(spec: &Field<'_, N>) {
    spec.each("volumes", |volume| {
        volume.with("emptyDir", |source| source.quantity("sizeLimit"));
        volume.with("nfs", |source| {
            source.required("server");
            source.required("path");
        });
        files(volume);
        volume.with("projected", |projected| {
            projected.within("defaultMode", MODES);
            projected.each("sources", |source| {
                files(source);
                source.with("serviceAccountToken", |token| {
                    token.required("path");
                    token.within("expirationSeconds", 600..=1 << 32);
                });
            });
        });
    });
}

fn files<'t, N: Fields<'t>>(holder: &Field<'_, N>) {
    for kind in ["configMap", "secret", "downwardAPI"] {
        holder.with(kind, |source| {
            source.within("defaultMode", MODES);
            source.each("items", |item| {
                if kind != "downwardAPI" {
                    item.required("key");
                }
                let path = item.required("path");
                if path.starts_with('/') || path.starts_with("..") || path.split('/').any(|step| step == "..") {
                    item.invalid("path", path, "must be a relative path without '..'");
                }
                item.within("mode", MODES);
            });
        });
    }
}
