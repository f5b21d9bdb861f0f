//! Runs the program, and compares `review` with a real API server.

use std::{
    fs,
    io::{Seek, Write},
    process::Command,
};

use clearance_testkit::{Client, Response};
use fastrand::Rng;
use serde_json::{Value, json};

/// What a run wrote.
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

/// Runs `clearance` in the project's root.
pub fn clearance(arguments: &[&str], input: &str) -> Run {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    stdin.rewind().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_clearance"));
    command.args(arguments).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).stdin(stdin);
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// The releases to compare with: `usual`, or the comma-separated list in `CLEARANCE_TEST_RELEASES`.
pub fn releases(usual: &str) -> Vec<String> {
    std::env::var("CLEARANCE_TEST_RELEASES").unwrap_or(usual.into()).split(',').map(String::from).collect()
}

/// Seeded choices.
pub struct Dice(pub Rng);

impl Dice {
    pub fn one<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())].clone()
    }

    /// From one to `most` different items.
    pub fn some<T: Clone>(&mut self, items: &[T], most: usize) -> Vec<T> {
        let count = self.0.usize(1..=most);
        self.0.choose_multiple(items.iter().cloned(), count)
    }

    pub fn one_in(&mut self, sides: u32) -> bool {
        self.0.u32(..sides) == 0
    }
}

/// A user's name and groups.
pub type Identity = (&'static str, &'static [&'static str]);

/// A review, and what the API server said to it.
pub struct Case {
    review: Value,
    allowed: bool,
    /// Compared when it is there.
    pub message: Option<String>,
}

impl Case {
    /// Asks the server's authorizers. `attributes` is one of the two attribute fields of a review's `spec`.
    pub fn access(client: &Client, (user, groups): Identity, mut attributes: Value) -> Self {
        (attributes["user"], attributes["groups"]) = (json!(user), json!(groups));
        let review =
            json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": attributes});
        let status = client.create(&review).expect_success()["status"].take();
        Self {
            review,
            allowed: status["allowed"] == true,
            message: Some(status["reason"].as_str().unwrap_or("").into()),
        }
    }

    /// Makes a dry run of the write that an AdmissionReview's `request` describes, unless the object is invalid.
    pub fn write(client: &Client, (user, groups): Identity, path: &str, mut request: Value) -> Option<Self> {
        let client = client.impersonating(user, groups).dry_run();
        let response: Response = match request["operation"].as_str() {
            Some("CREATE") => client.post(path, &request["object"]),
            Some("UPDATE") => client.put(path, &request["object"]),
            _ => client.delete(path),
        };
        request["userInfo"] = json!({"username": user, "groups": groups});
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        let message = (response.status == 403).then(|| response.message().into());
        let allowed = response.is_success();
        // NodeRestriction answers a stale UID with an internal error, so that the kubelet tries again.
        (allowed || [403, 404, 500].contains(&response.status)).then_some(Self { review, allowed, message })
    }

    pub fn is_allowed(&self) -> bool {
        self.allowed
    }
}

/// Asserts that `review` answers each case as the server did.
pub fn assert_agreement(context: &str, flags: &[&str], facts: &[Value], cases: &[Case]) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("facts.json");
    fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": facts}).to_string()).unwrap();
    let input: String = cases.iter().map(|case| format!("{}\n", case.review)).collect();
    let run = clearance(&[&["review", "--with", file.to_str().unwrap()], flags].concat(), &input);
    assert_eq!(run.stdout.lines().count(), cases.len(), "{context}: {}", run.stderr);
    let differences = cases.iter().zip(run.stdout.lines()).filter_map(|(case, line)| {
        let answer: Value = serde_json::from_str(line).unwrap();
        let (allowed, message) = match answer.get("response") {
            Some(response) => (&response["allowed"], &response["status"]["message"]),
            None => (&answer["status"]["allowed"], &answer["status"]["reason"]),
        };
        let message = message.as_str().unwrap_or_default();
        (*allowed != case.allowed || case.message.as_ref().is_some_and(|real| real != message)).then(|| {
            format!("server: {} {:?}\nours:   {allowed} {message:?}\n{}", case.allowed, case.message, case.review)
        })
    });
    let differences: Vec<_> = differences.collect();
    let shown = differences[..differences.len().min(4)].join("\n\n");
    assert!(differences.is_empty(), "{context}: {} of {} differ\n{shown}", differences.len(), cases.len());
}

/// Asserts that neither answer is so rare that agreement would mean little.
pub fn assert_balanced(cases: usize, allowed: usize) {
    assert!(allowed * 10 > cases && allowed * 10 < cases * 9, "{allowed} of {cases} cases are allowed");
}
