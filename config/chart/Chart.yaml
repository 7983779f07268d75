apiVersion: v2
name: leat
description: Keeps DuckDB files loaded from databases, files and APIs, and shows how fresh they are.
type: application
version: 0.1.0
appVersion: dev
# ValidatingAdmissionPolicy is stable from 1.30.
kubeVersion: ">=1.30.0-0"
