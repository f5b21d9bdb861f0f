//! Pulls from registries on loopback: a real one, and one that wants a token and limits the rate.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    thread,
};

use clearance_testkit::{conda_program, free_port, test, wait_until};
use serde_json::{Value, json};

use crate::{
    image::*,
    support::{Desk, pod, text},
};

#[test]
fn a_real_registry_gives_the_build_for_the_pod_s_nodes() {
    let (crane, address) = (conda_program("crane", "0.21.6", "crane"), format!("127.0.0.1:{}", free_port()));
    let mut server =
        Command::new(&crane).args(["registry", "serve", "--address", &address]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the registry listens", || TcpStream::connect(&address).is_ok());
    let name = format!("{address}/shop:1");
    let desk = Desk::new(&Value::Null);
    let builds = [Image::usual(), Image { architecture: "arm64", ..Image::usual().with("User", "64") }];
    write_index(&desk.path("layout"), write_builds(&desk.path("layout"), &builds), &name);
    let pushed = Command::new(&crane).arg("push").arg(desk.path("layout")).arg(&name).output().unwrap();
    let on = |architecture: &str, image: &str| {
        desk.write(
            "pod.yaml",
            pod(json!({"nodeSelector": {"kubernetes.io/arch": architecture}}), json!({"image": image})).to_string(),
        );
        (desk.container("--pull")["uid"].take(), desk.findings("--pull").join(""))
    };
    let answers = [on("amd64", &name), on("arm64", &name), on("s390x", &name), on("amd64", &format!("{name}0"))];
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(pushed.status.success(), "{}", String::from_utf8_lossy(&pushed.stderr));
    assert_eq!(answers[..2], [(json!(1000), String::new()), (json!(64), String::new())]);
    assert!(
        answers[2].1.ends_with("exec format error") && answers[3].1.starts_with("warning start-not-judged"),
        "{answers:?}"
    );
}

/// Serves a layout to `dev:secret` alone, after one refusal for the rate. Returns its address and the requests.
fn guarded_registry(layout: PathBuf, manifest: String, pause: u32) -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (address, log) = (listener.local_addr().unwrap(), requests.clone());
    thread::spawn(move || {
        let mut has_cut = false;
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let (request, has) =
                (head[0].trim_end_matches(" HTTP/1.1"), |words: &str| head.iter().any(|line| line.ends_with(words)));
            let last = request.rsplit('/').next().unwrap();
            let (status, header, body) = match () {
                () if request.contains("/token?") && has("Basic ZGV2OnNlY3JldA==") => {
                    (200, String::new(), br#"{"token": "t"}"#.to_vec())
                }
                () if !has("Bearer t") => (
                    401,
                    format!("WWW-Authenticate: Bearer realm=\"http://{address}/token\",service=\"s\"\r\n"),
                    vec![],
                ),
                () if log.lock().unwrap().is_empty() => (429, format!("Retry-After: {pause}\r\n"), vec![]),
                () if request.starts_with("HEAD") => (200, format!("Docker-Content-Digest: {manifest}\r\n"), vec![]),
                () => (200, String::new(), fs::read(layout.join("blobs").join(last.replace(':', "/"))).unwrap()),
            };
            log.lock().unwrap().extend(has("Bearer t").then(|| request.to_owned()));
            write!(
                stream,
                "HTTP/1.1 {status} X\r\n{header}Content-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            )
            .unwrap();
            // The first answer with a layer breaks off.
            let is_cut = body.starts_with(&[0x1f, 0x8b]) && !std::mem::replace(&mut has_cut, true);
            stream.write_all(&body[..if is_cut { body.len() / 2 } else { body.len() }]).unwrap();
        }
    });
    (address.to_string(), requests)
}

fn guarded_desk(pause: u32, login_file: &str) -> (Desk, Arc<Mutex<Vec<String>>>) {
    let desk = Desk::new(&Value::Null);
    let manifest = Image::usual().write_blobs(&desk.path("layout"));
    let (address, requests) = guarded_registry(desk.path("layout"), text(&manifest["digest"]).into(), pause);
    desk.write("pod.yaml", pod(json!({}), json!({"image": format!("{address}/shop:1")})).to_string());
    desk.write(login_file, json!({"auths": {address: {"auth": "ZGV2OnNlY3JldA=="}}}).to_string());
    (desk, requests)
}

#[test]
fn a_pull_logs_in_waits_its_turn_and_is_cached() {
    for login_file in ["config.json", "containers/auth.json"] {
        let (desk, requests) = guarded_desk(1, login_file);
        assert_eq!(desk.container("")["starts"], Value::Null);
        assert_eq!(requests.lock().unwrap().len(), 0, "only --pull reaches the network");
        assert_eq!(desk.container("--pull")["starts"], true);
        let first = requests.lock().unwrap().len();
        assert_eq!(desk.container("--pull")["starts"], true);
        assert_eq!((first, &requests.lock().unwrap()[first..]), (6, &["HEAD /v2/shop/manifests/1".to_owned()][..]));
    }
}

#[test]
fn a_damaged_cache_is_read_again() {
    let (desk, _) = guarded_desk(0, "config.json");
    assert_eq!(desk.container("--pull")["uid"], 1000);
    for shelf in ["answers", "layers"] {
        for path in fs::read_dir(desk.path(&format!("clearance/images-3/{shelf}/sha256")))
            .unwrap()
            .map(|one| one.unwrap().path())
        {
            fs::write(&path, fs::read_to_string(&path).unwrap().replace("1000", "1001")).unwrap();
        }
    }
    assert_eq!(desk.container("--pull")["uid"], 1000);
}

#[test]
fn a_pull_that_fails_says_why_and_keeps_the_old_facts() {
    for (pause, login_file, words) in [(3600, "config.json", "asks to wait"), (1, "elsewhere.json", "answers 401")] {
        let (desk, requests) = guarded_desk(pause, login_file);
        desk.write("facts.json", r#"{"version": 1, "images": {"kept": []}}"#);
        let run = desk.run("images pod.yaml --pull --out facts.json");
        assert!(
            run.status == 2 && run.stderr.contains(words) && desk.read("facts.json").contains("kept"),
            "{}",
            run.stderr
        );
        assert!(requests.lock().unwrap().len() <= 1);
    }
}
