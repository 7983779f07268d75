# Optional. It needs the Prometheus Operator's CRDs, and Grafana's dashboard sidecar.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leat-system
resources:
- service_monitor.yaml
- alert_rules.yaml
configMapGenerator:
- name: leat-dashboard
  files: [leat.json=dashboard.json]
  options:
    disableNameSuffixHash: true
    labels: {grafana_dashboard: "1"}
labels:
- pairs:
    app.kubernetes.io/name: leat
