apiVersion: v2
name: clearance
description: An admission webhook for volume ownership, and a controller for SCC grants
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.23.0-0"
