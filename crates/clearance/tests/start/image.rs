//! Builds small images.

use std::{fs, io::Write, path::Path};

use serde_json::{Value, json};
use tar::{EntryType, Header};

pub const NAME: &str = "registry.example/shop:1";
pub const NET_BIND_SERVICE: u32 = 1 << 10;
pub const NET_RAW: u32 = 1 << 13;

#[derive(Clone)]
pub struct Member {
    pub path: String,
    kind: EntryType,
    mode: u32,
    owner: [u64; 2],
    content: Vec<u8>,
    capabilities: u32,
}

pub fn file(path: &str, content: impl Into<Vec<u8>>) -> Member {
    Member {
        path: path.into(),
        kind: EntryType::Regular,
        mode: 0o644,
        owner: [0, 0],
        content: content.into(),
        capabilities: 0,
    }
}

pub fn folder(path: &str) -> Member {
    Member { kind: EntryType::Directory, ..file(path, "") }.mode(0o755)
}

pub fn link(path: &str, target: &str) -> Member {
    Member { kind: EntryType::Symlink, ..file(path, target) }
}

pub fn hard_link(path: &str, target: &str) -> Member {
    Member { kind: EntryType::Link, ..file(path, target) }
}

/// The headers of an x86-64 program, which is static if `loader` is empty.
pub fn program(path: &str, loader: &str) -> Member {
    let mut bytes = [b"\x7fELF\x02\x01\x01".as_slice(), &[0; 113], loader.as_bytes(), &[0]].concat();
    (bytes[32], bytes[54], bytes[56], bytes[64], bytes[72]) = (64, 56, (!loader.is_empty()).into(), 3, 120);
    file(path, bytes).mode(0o755)
}

impl Member {
    pub fn mode(self, mode: u32) -> Self {
        Self { mode, ..self }
    }

    pub fn owner(self, uid: u64, gid: u64) -> Self {
        Self { owner: [uid, gid], ..self }
    }

    /// ELF's number for a program's processor.
    pub fn machine(mut self, number: u8) -> Self {
        self.content[18] = number;
        self
    }

    /// Permitted and effective.
    pub fn capable(self, capabilities: u32) -> Self {
        Self { capabilities, ..self }
    }
}

pub fn archive(members: &[Member]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for Member { path, kind, mode, owner, content, capabilities } in members {
        if *capabilities != 0 {
            let value = [0x0200_0001, *capabilities, 0, 0, 0].map(u32::to_le_bytes).concat();
            builder.append_pax_extensions([("SCHILY.xattr.security.capability", &value[..])]).unwrap();
        }
        let mut header = Header::new_ustar();
        header.set_entry_type(*kind);
        header.set_mode(*mode);
        header.set_uid(owner[0]);
        header.set_gid(owner[1]);
        header.set_size(if kind.is_file() { content.len() as u64 } else { 0 });
        match kind {
            EntryType::Symlink | EntryType::Link => {
                builder.append_link(&mut header, path, str::from_utf8(content).unwrap())
            }
            _ => builder.append_data(&mut header, path, &content[..]),
        }
        .unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", data_encoding::HEXLOWER.encode(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref()))
}

#[derive(Clone)]
pub struct Image {
    pub config: Value,
    pub architecture: &'static str,
    pub layers: Vec<Vec<Member>>,
    pub pack: fn(&[u8]) -> Vec<u8>,
}

impl Image {
    /// It runs `/app/server` as `shop`, UID 1000, who owns the empty `/var/cache/shop`.
    pub fn usual() -> Self {
        let base = vec![
            folder("etc"),
            file("etc/passwd", "root:x:0:0::/:\nshop:x:1000:1000::/:\n"),
            file("etc/group", "root:x:0:\ncache:x:3000:shop\n"),
            folder("app"),
            program("app/server", ""),
            folder("var"),
            folder("var/cache"),
            folder("var/cache/shop").owner(1000, 1000),
        ];
        Self {
            config: json!({"User": "shop", "Entrypoint": ["/app/server"]}),
            architecture: "amd64",
            layers: vec![base],
            pack: gzip,
        }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.config[key] = value.into();
        self
    }

    pub fn layer(mut self, members: impl Into<Vec<Member>>) -> Self {
        self.layers.push(members.into());
        self
    }

    fn configuration(&self) -> Vec<u8> {
        let diff_ids: Value = self.layers.iter().map(|members| digest(&archive(members))).collect();
        let rootfs = json!({"type": "layers", "diff_ids": diff_ids});
        json!({"architecture": self.architecture, "os": "linux", "config": self.config, "rootfs": rootfs})
            .to_string()
            .into()
    }

    /// Writes its blobs into a layout, and returns the descriptor of its manifest.
    pub fn write_blobs(&self, layout: &Path) -> Value {
        let layers: Value = self
            .layers
            .iter()
            .map(|members| blob(layout, "layer.v1.tar+gzip", &(self.pack)(&archive(members))))
            .collect();
        let config = blob(layout, "config.v1+json", &self.configuration());
        let manifest = json!({"schemaVersion": 2, "mediaType": media_type("manifest.v1+json"), "config": config, "layers": layers});
        let mut descriptor = blob(layout, "manifest.v1+json", manifest.to_string().as_bytes());
        descriptor["platform"] = json!({"os": "linux", "architecture": self.architecture});
        descriptor
    }

    pub fn write_layout(&self, layout: &Path) {
        write_index(layout, self.write_blobs(layout), NAME);
    }

    /// As `docker save` wrote it before it took up OCI's layout.
    pub fn docker_archive(&self) -> Vec<u8> {
        let config = format!("{}.json", &digest(&self.configuration())[7..]);
        let mut members: Vec<_> =
            self.layers.iter().enumerate().map(|(at, layer)| file(&format!("{at}.tar"), archive(layer))).collect();
        let links: Vec<_> =
            (0..members.len()).map(|at| link(&format!("{at}/layer.tar"), &format!("../{at}.tar"))).collect();
        let list = json!([{"Config": config, "RepoTags": [NAME], "Layers": links.iter().map(|one| one.path.clone()).collect::<Value>()}]);
        members.extend(
            links.into_iter().chain([file(&config, self.configuration()), file("manifest.json", list.to_string())]),
        );
        archive(&members)
    }
}

fn media_type(kind: &str) -> String {
    format!("application/vnd.oci.image.{kind}")
}

pub fn blob(layout: &Path, kind: &str, bytes: &[u8]) -> Value {
    fs::create_dir_all(layout.join("blobs/sha256")).unwrap();
    fs::write(layout.join("blobs").join(digest(bytes).replace(':', "/")), bytes).unwrap();
    json!({"mediaType": media_type(kind), "digest": digest(bytes), "size": bytes.len()})
}

/// Writes an index of `builds`, and returns its descriptor.
pub fn write_builds(layout: &Path, builds: &[Image]) -> Value {
    let manifests: Value = builds.iter().map(|image| image.write_blobs(layout)).collect();
    let index = json!({"schemaVersion": 2, "mediaType": media_type("index.v1+json"), "manifests": manifests});
    blob(layout, "index.v1+json", index.to_string().as_bytes())
}

pub fn write_index(layout: &Path, mut descriptor: Value, name: &str) {
    descriptor["annotations"] = json!({"org.opencontainers.image.ref.name": name});
    fs::write(layout.join("index.json"), json!({"schemaVersion": 2, "manifests": [descriptor]}).to_string()).unwrap();
    fs::write(layout.join("oci-layout"), r#"{"imageLayoutVersion": "1.0.0"}"#).unwrap();
}
