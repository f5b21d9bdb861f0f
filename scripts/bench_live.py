#!/usr/bin/env python3
"""Measures `serve` under wrk, and `check --cluster` against kubectl, on a throwaway control plane on loopback.

    scripts/bench_live.py webhook [--soak SECONDS]
    scripts/bench_live.py reading [--pods N]

Needs etcd, kube-apiserver, kubectl, openssl and wrk on PATH, and `cargo build --release`.
"""

import argparse
import contextlib
import http.client
import json
import re
import secrets
import socket
import ssl
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

KINDS = "pods,ns,sa,pvc,sc,csidrivers,roles,rolebindings,clusterroles,clusterrolebindings"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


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
        self.run(
            *[
                "openssl",
                "req",
                "-x509",
                "-newkey",
                "rsa:2048",
                "-nodes",
                "-keyout",
                "tls.key",
                "-out",
                "tls.crt",
                "-subj",
                "/CN=bench",
            ],
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-addext",
            "basicConstraints=CA:FALSE",
        )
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


def webhook(bench: Bench, options: argparse.Namespace) -> None:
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
        print(f"{name}: {len(body)} bytes")

    def load(name: str, seconds: int) -> tuple[float, list[str]]:
        target = (
            ["-s", f"{name}.lua", f"https://127.0.0.1:{port}/validate"]
            if name != "healthz"
            else [f"https://127.0.0.1:{port}/healthz"]
        )
        output = bench.run("wrk", "-t1", "-c16", f"-d{seconds}s", *target)
        errors = re.findall(r"(?:Socket errors|Non-2xx).*", output)
        return float(captured(r"Requests/sec: *(\S+)", output)), errors

    rounds = [{name: load(name, 2) for name in ("healthz", "allowed", "denied")} for _ in range(options.rounds)]
    for name in rounds[0] if rounds else []:
        ratios = sorted(round(one[name][0] / one["healthz"][0], 2) for one in rounds)
        print(
            f"{name}: median {statistics.median(one[name][0] for one in rounds):.0f}/s, of healthz {ratios},",
            "errors:",
            [error for one in rounds for error in one[name][1]],
            flush=True,
        )
    for step in range(options.soak // 60):
        results = {"allowed": load("allowed", 55), "denied": load("denied", 5)}
        resident = captured(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
        print(f"minute {step + 1}: {resident} kB resident, (rate, errors): {results}", flush=True)


def reading(bench: Bench, options: argparse.Namespace) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda index: bench.create_pod(f"pod-{index}", {} if index % 50 else {"fsGroup": 2000}),
                range(options.pods),
            )
        )
    kubectl = ["kubectl", "--kubeconfig", "kubeconfig", "--cache-dir", "cache", "get"]
    check = [bench.program, "check", "-o", "json"]
    commands = {"kubectl": [*kubectl, "pods", "-A", "-o", "json"], "clearance": [*check, "--kubeconfig", "kubeconfig"]}
    for name, command in commands.items():
        times = []
        for _ in range(options.rounds):
            start = time.monotonic()
            bench.run(*command)
            times.append(round(time.monotonic() - start, 2))
        print(f"{name}: median {statistics.median(times)} s of {times}")

    def verdicts(output: str) -> tuple[list[str], list[tuple[str, str]]]:
        report = json.loads(output)
        workloads = [{**workload, "file": None, "line": None} for workload in report["workloads"]]
        return sorted(map(json.dumps, workloads)), sorted((one["rule"], one["message"]) for one in report["findings"])

    (bench.folder / "dump.json").write_text(bench.run(*kubectl, KINDS, "-A", "-o", "json"))
    release = json.loads(bench.send("/version"))["gitVersion"]
    live, dumped = (
        verdicts(bench.run(*commands["clearance"])),
        verdicts(bench.run(*check, "dump.json", "--kube-version", release)),
    )
    print(f"{len(live[0])} workloads, {len(live[1])} findings; equal to the dump's: {live == dumped}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["webhook", "reading"])
    parser.add_argument("--program", type=Path, default=Path(__file__).parent.parent / "target/release/clearance")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--soak", type=int, default=0)
    parser.add_argument("--pods", type=int, default=5000)
    arguments = parser.parse_args()
    with Bench(str(arguments.program.resolve())) as running:
        running.start_cluster()
        {"webhook": webhook, "reading": reading}[arguments.what](running, arguments)
