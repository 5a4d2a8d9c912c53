# The Bucket claim, in the style of Crossplane 1.x. It needs platform.yaml.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xbuckets.platform.example.com
spec:
  group: platform.example.com
  names: {kind: XBucket, plural: xbuckets}
  claimNames: {kind: Bucket, plural: buckets}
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
              properties:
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
  name: xbuckets.platform.example.com
spec:
  compositeTypeRef: {apiVersion: platform.example.com/v1alpha1, kind: XBucket}
  writeConnectionSecretsToNamespace: crossplane-system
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
              apiVersion: iac.crossplane.io/v1beta1
              kind: Workspace
              spec:
                providerConfigRef: {name: platform}
                writeConnectionSecretToRef: {namespace: crossplane-system}
                forProvider:
                  source: Remote
                  module: git::https://git.example.com/platform/modules.git//bucket?ref=v1.0.0
            patches:
              # The external name finds the state, among those of the claim's namespace. Crossplane
              # sets this label, whatever the claim says, and it is the same for a claim made anew.
              - type: FromCompositeFieldPath
                fromFieldPath: metadata.labels[crossplane.io/claim-name]
                toFieldPath: metadata.annotations[crossplane.io/external-name]
                transforms: [{type: string, string: {type: Format, fmt: "bucket.%s"}}]
                policy: {fromFieldPath: Required}
              - type: CombineFromComposite
                combine:
                  variables:
                    - fromFieldPath: metadata.labels[crossplane.io/claim-namespace]
                    - fromFieldPath: metadata.labels[crossplane.io/claim-name]
                  strategy: string
                  string: {fmt: "%s-%s"}
                toFieldPath: spec.forProvider.varmap.name
              - {type: FromCompositeFieldPath, fromFieldPath: spec.versioning, toFieldPath: spec.forProvider.varmap.versioning}
              - {type: FromCompositeFieldPath, fromFieldPath: spec.approvalPolicy, toFieldPath: spec.forProvider.approvalPolicy}
              - {type: FromCompositeFieldPath, fromFieldPath: spec.deletionPolicy, toFieldPath: spec.deletionPolicy}
              - type: FromCompositeFieldPath
                fromFieldPath: metadata.uid
                toFieldPath: spec.writeConnectionSecretToRef.name
                transforms: [{type: string, string: {type: Format, fmt: "%s-bucket"}}]
              - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.phase, toFieldPath: status.phase}
              - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.reason, toFieldPath: status.reason}
              - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.message, toFieldPath: status.message}
              - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.plan.id, toFieldPath: status.planID}
              - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.outputs, toFieldPath: status.outputs}
            # Crossplane copies these to the Secret that the claim names.
            connectionDetails:
              - {type: FromConnectionSecretKey, fromConnectionSecretKey: name, name: BUCKET_NAME}
              - {type: FromConnectionSecretKey, fromConnectionSecretKey: region, name: AWS_REGION}
              - {type: FromConnectionSecretKey, fromConnectionSecretKey: access_key_id, name: AWS_ACCESS_KEY_ID}
              - {type: FromConnectionSecretKey, fromConnectionSecretKey: secret_access_key, name: AWS_SECRET_ACCESS_KEY}
