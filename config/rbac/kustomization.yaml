apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leat-system
resources:
- role.yaml
- leader_election_role.yaml
- service_account.yaml
- user_roles.yaml
