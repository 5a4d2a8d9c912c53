---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: approvals.iac.m.crossplane.io
spec:
  group: iac.m.crossplane.io
  names:
    categories:
    - crossplane
    - iac
    kind: Approval
    listKind: ApprovalList
    plural: approvals
    singular: approval
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.planID
      name: PLAN
      type: string
    - jsonPath: .status.state
      name: STATE
      type: string
    - jsonPath: .status.workspace
      name: WORKSPACE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          An Approval lets exactly one plan be applied, once. It can approve the plan of a Workspace whose
          tenant is the Approval's namespace. An Approval in the provider's namespace can approve any plan.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ApprovalSpec names a plan.
            properties:
              planID:
                description: The plan's id, from the Workspace's status.atProvider.plan.id.
                pattern: ^p[0-9a-f]{12}$
                type: string
            required:
            - planID
            type: object
          status:
            description: ApprovalStatus says what was approved.
            properties:
              conditions:
                description: The condition Ready, for tools such as Argo CD.
                items:
                  description: A Condition that may apply to a resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        LastTransitionTime is the last time this condition transitioned from one
                        status to another.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        A Message containing details about this condition's last transition from
                        one status to another, if any.
                      type: string
                    observedGeneration:
                      description: |-
                        ObservedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: A Reason for this condition's last transition from
                        one status to another.
                      type: string
                    status:
                      description: Status of this condition; is it currently True,
                        False, or Unknown?
                      type: string
                    type:
                      description: |-
                        Type of this condition. At most one of each condition type may apply to
                        a resource at any point in time.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
              message:
                description: An explanation of the state.
                type: string
              plan:
                description: The plan that was approved.
                properties:
                  add:
                    description: The number of resources to create. A replacement
                      counts here and under destroy.
                    type: integer
                  change:
                    description: The number of resources to update in place.
                    type: integer
                  destroy:
                    description: The number of resources to delete.
                    type: integer
                  id:
                    description: The id that an Approval names.
                    type: string
                  other:
                    description: 'The number of other changes: changed outputs, imports,
                      moves and forgets.'
                    type: integer
                type: object
              state:
                description: |-
                  Unmatched if no pending plan has this id, Accepted if a pending plan has it, and Used once
                  the apply has started.
                type: string
              workspace:
                description: The plan's Workspace, as namespace/name. A cluster-scoped
                  Workspace has only its name.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
