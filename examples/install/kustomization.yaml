# The standalone provider in another namespace, from another registry.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../cluster/kustomize]
namespace: provider-iac
images:
  - name: ghcr.io/provideriac/provider-iac
    newName: registry.example.com/platform/provider-iac
