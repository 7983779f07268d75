apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leat-system
resources:
- deployment.yaml
- service.yaml
configurations:
- images.yaml
