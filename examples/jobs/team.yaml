# A team's runs, each in a pod of the team's namespace, under the team's cloud identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::123456789012:role/payments-deployer
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  region: eu-west-1
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: ProviderConfig
metadata:
  name: jobs
spec:
  runner:
    mode: Job
    serviceAccountName: deployer
    podTemplate:
      labels: {team: payments}
      resources:
        requests: {cpu: 100m, memory: 256Mi}
        limits: {memory: 2Gi}
      volumes:
        - name: settings
          configMap: {name: settings}
      volumeMounts:
        - {name: settings, mountPath: /mnt/settings, readOnly: true}
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Workspace
metadata:
  name: name
spec:
  providerConfigRef: {kind: ProviderConfig, name: jobs}
  forProvider:
    source: Inline
    module: |
      resource "random_pet" "this" {
        prefix = file("/mnt/settings/region")
      }
      output "name" { value = random_pet.this.id }
