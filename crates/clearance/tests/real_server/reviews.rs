//! Compares `review` with a real API server.

use std::fs;

use clearance_testkit::{Client, Response};
use serde_json::{Value, json};

use crate::clearance;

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
