apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# The parts set their own namespace: set here, kustomize would put it on the cluster-wide policy too.
resources:
- namespace.yaml
- ../crd
- ../rbac
- ../policy
- ../manager
labels:
- pairs:
    app.kubernetes.io/name: leat
