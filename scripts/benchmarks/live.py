"""`serve` under wrk, and `check --cluster` against kubectl, on a throwaway control plane on loopback."""

import contextlib
import http.client
import json
import re
import secrets
import ssl
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from survey_api_servers import free_port

from .measure import heading, in_turns, row
from .setting import Setting, has_programs

ROUNDS, PODS = 5, 5000


def captured(pattern: str, text: str) -> str:
    return str(re.findall(pattern, text)[0])


class Bench(contextlib.ExitStack):
    def __init__(self, program: str) -> None:
        super().__init__()
        self.program = program
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.token, self.port = secrets.token_hex(), free_port()

    def start(self, *command: str) -> "subprocess.Popen[bytes]":
        log = self.enter_context((self.folder / f"{Path(command[0]).name}.log").open("w"))
        process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def run(self, *command: str) -> str:
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False).stdout

    def send(self, path: str, body: object = None, port: int = 0) -> bytes:
        with contextlib.closing(
            http.client.HTTPSConnection("127.0.0.1", port or self.port, context=self.trust)
        ) as https:
            headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
            https.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
            response = https.getresponse()
            text = response.read()
        if response.status >= 300:
            raise OSError(f"{path}: {text!r}")
        return text

    def await_ready(self, port: int) -> bytes:
        for _ in range(600):
            with contextlib.suppress(OSError):
                return self.send("/readyz", port=port)
            time.sleep(0.2)
        raise SystemExit(f"nothing became ready on port {port}")

    def start_cluster(self) -> None:
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=bench"]
        extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
        self.run("openssl", *request, *extensions, "-keyout", "tls.key", "-out", "tls.crt")
        self.trust = ssl.create_default_context(cafile=self.folder / "tls.crt")
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        (self.folder / "kubeconfig").write_text(
            json.dumps(
                {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "current-context": "bench",
                    "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "admin"}}],
                    "clusters": [
                        {
                            "name": "bench",
                            "cluster": {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": "tls.crt"},
                        }
                    ],
                    "users": [{"name": "admin", "user": {"token": self.token}}],
                }
            )
        )
        etcd, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.start(
            "etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peers}",
            "--unsafe-no-fsync",
        )
        self.start(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--secure-port={self.port}",
            *[
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--authorization-mode=Node,RBAC",
                "--tls-cert-file=tls.crt",
                "--tls-private-key-file=tls.key",
                "--token-auth-file=tokens.csv",
                "--service-cluster-ip-range=10.0.0.0/24",
                "--service-account-key-file=tls.key",
                "--service-account-signing-key-file=tls.key",
                "--service-account-issuer=bench",
            ],
        )
        self.await_ready(self.port)
        self.send(
            "/apis/storage.k8s.io/v1/csidrivers",
            {"metadata": {"name": "share.example"}, "spec": {"fsGroupPolicy": "File"}},
        )
        self.send(
            "/apis/storage.k8s.io/v1/storageclasses", {"metadata": {"name": "shared"}, "provisioner": "share.example"}
        )
        self.send("/api/v1/namespaces", {"metadata": {"name": "shop"}})
        self.send("/api/v1/namespaces/shop/serviceaccounts", {"metadata": {"name": "default"}})
        self.send(
            "/api/v1/namespaces/shop/persistentvolumeclaims",
            {
                "metadata": {"name": "data"},
                "spec": {
                    "accessModes": ["ReadWriteMany"],
                    "storageClassName": "shared",
                    "resources": {"requests": {"storage": "1Gi"}},
                },
            },
        )

    def create_pod(self, name: str, context: object) -> Any:
        container = {
            "name": "app",
            "image": f"app:{name}",
            "env": [{"name": "MODE", "value": "daily"}],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        }
        spec = {
            "securityContext": context,
            "containers": [container],
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        }
        return json.loads(self.send("/api/v1/namespaces/shop/pods", {"metadata": {"name": name}, "spec": spec}))


def webhook(bench: Bench, soak: int) -> None:
    port = free_port()
    server = bench.start(
        bench.program,
        *["serve", "--kubeconfig", "kubeconfig", "--tls-cert", "tls.crt", "--tls-key", "tls.key", "--mode", "enforce"],
        f"--listen=127.0.0.1:{port}",
    )
    bench.await_ready(port)
    for name, context in [("allowed", {"supplementalGroups": [2000]}), ("denied", {"fsGroup": 2000})]:
        # The pod as the API server completes it, with its defaults, token volume and managed fields.
        review = {
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "request": {
                "uid": "705ab4f5-6393-11e8-b7cc-42010a800002",
                "kind": {"group": "", "version": "v1", "kind": "Pod"},
                "resource": {"group": "", "version": "v1", "resource": "pods"},
                "namespace": "shop",
                "operation": "CREATE",
                "userInfo": {"username": "jo", "groups": ["system:authenticated"]},
                "object": bench.create_pod(name, context),
            },
        }
        assert json.loads(bench.send("/validate", review, port))["response"]["allowed"] == (name == "allowed")
        body = json.dumps(review, separators=(",", ":"))
        (bench.folder / f"{name}.lua").write_text(f"wrk.method = 'POST'\nwrk.body = [==[{body}]==]\n")

    def rate(name: str, seconds: int) -> float:
        script, path = ([], "healthz") if name == "healthz" else (["-s", f"{name}.lua"], "validate")
        output = bench.run("wrk", "-t1", "-c16", f"-d{seconds}s", *script, f"https://127.0.0.1:{port}/{path}")
        if errors := re.findall(r"(?:Socket errors|Non-2xx).*", output):
            raise SystemExit(f"the webhook failed under load: {errors}")
        return float(captured(r"Requests/sec: *(\S+)", output))

    def resident() -> str:
        kilobytes = captured(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
        return f"{int(kilobytes) * 1024 / 1e6:.0f} MB"

    rounds = [{name: rate(name, 2) for name in ("healthz", "allowed", "denied")} for _ in range(ROUNDS)]
    healthz = statistics.median(one["healthz"] for one in rounds)
    for name in ("allowed", "denied"):
        ours = statistics.median(one[name] for one in rounds)
        rates = f"{ours:,.0f} a second | `/healthz` | {healthz:,.0f} a second | {ours / healthz:.2f} of its rate"
        print(f"| `serve`, a pod that is {name} | {rates} |", flush=True)
    if soak:
        before = resident()
        rate("allowed", soak)
        print(f"| `serve`, after {soak} s of load | {resident()} | before | {before} | |", flush=True)


def reading(bench: Bench) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda at: bench.create_pod(f"pod-{at}", {} if at % 50 else {"fsGroup": 2000}), range(PODS)))
    access = ["--kubeconfig", str(bench.folder / "kubeconfig"), "-o", "json"]
    kubectl = ["kubectl", "--cache-dir", str(bench.folder / "cache"), "get", "pods", "-A", *access]
    costs = in_turns([bench.program, "check", *access], kubectl, ROUNDS)
    row(f"`check --cluster`, {PODS:,} pods", "`kubectl get pods -A -o json`", *costs)


def run(setting: Setting) -> None:
    if has_programs("a live cluster", "etcd", "kube-apiserver", "kubectl", "openssl", "wrk"):
        heading()
        with Bench(str(setting.clearance)) as bench:
            bench.start_cluster()
            webhook(bench, setting.soak)
            reading(bench)
