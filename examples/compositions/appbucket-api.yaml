# The same bucket as a namespaced composite, in the style of Crossplane 2.x. It needs platform.yaml.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: appbuckets.platform.example.com
spec:
  scope: Namespaced
  group: platform.example.com
  names: {kind: AppBucket, plural: appbuckets}
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      additionalPrinterColumns:
        - {name: PHASE, type: string, jsonPath: .status.phase}
        - {name: PLAN, type: string, jsonPath: .status.planID}
        - {name: MESSAGE, type: string, jsonPath: .status.message, priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [secretName]
              properties:
                secretName:
                  description: The Secret that gets the bucket's name, region and key.
                  type: string
                versioning:
                  description: Whether to keep old versions of objects.
                  type: boolean
                  default: false
                approvalPolicy:
                  description: Which plans wait for an Approval.
                  type: string
                  enum: [Auto, NonDestructive, Manual]
                  default: NonDestructive
                deletionPolicy:
                  description: Orphan keeps the bucket, for the next of this kind and name in this namespace.
                  type: string
                  enum: [Delete, Orphan]
                  default: Delete
            status:
              type: object
              properties:
                phase: {type: string}
                reason: {type: string}
                message: {type: string}
                planID: {type: string, description: The plan that waits for an Approval.}
                outputs: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: appbuckets.platform.example.com
spec:
  compositeTypeRef: {apiVersion: platform.example.com/v1alpha1, kind: AppBucket}
  mode: Pipeline
  pipeline:
    - step: workspace
      functionRef: {name: function-patch-and-transform}
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        resources:
          - name: bucket
            base:
              apiVersion: iac.m.crossplane.io/v1beta1
              kind: Workspace
              spec:
                providerConfigRef: {kind: ClusterProviderConfig, name: platform}
                forProvider:
                  source: Remote
                  module: git::https://git.example.com/platform/modules.git//bucket?ref=v1.0.0
            patches:
              # The external name finds the state, among those of this namespace.
              - type: FromCompositeFieldPath
                fromFieldPath: metadata.name
                toFieldPath: metadata.annotations[crossplane.io/external-name]
                transforms: [{type: string, string: {type: Format, fmt: "appbucket.%s"}}]
              - type: CombineFromComposite
                combine:
                  variables: [{fromFieldPath: metadata.namespace}, {fromFieldPath: metadata.name}]
                  strategy: string
                  string: {fmt: "%s-%s"}
                toFieldPath: spec.forProvider.varmap.name
              - {type: FromCompositeFieldPath, fromFieldPath: spec.versioning, toFieldPath: spec.forProvider.varmap.versioning}
              - {type: FromCompositeFieldPath, fromFieldPath: spec.approvalPolicy, toFieldPath: spec.forProvider.approvalPolicy}
              - {type: FromCompositeFieldPath, fromFieldPath: spec.secretName, toFieldPath: spec.writeConnectionSecretToRef.name}
              # A namespaced Workspace has no deletionPolicy.
              - type: FromCompositeFieldPath
                fromFieldPath: spec.deletionPolicy
                toFieldPath: spec.managementPolicies
                transforms: [{type: map, map: {Delete: ["*"], Orphan: [Observe, Create, Update, LateInitialize]}}]
              - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.phase, toFieldPath: status.phase}
              - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.reason, toFieldPath: status.reason}
              - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.message, toFieldPath: status.message}
              - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.plan.id, toFieldPath: status.planID}
              - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.outputs, toFieldPath: status.outputs}
