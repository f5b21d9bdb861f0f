apiVersion: v2
name: wiki
version: 3.2.0
