---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterproviderconfigs.iac.m.crossplane.io
spec:
  group: iac.m.crossplane.io
  names:
    categories:
    - crossplane
    - provider
    - iac
    kind: ClusterProviderConfig
    listKind: ClusterProviderConfigList
    plural: clusterproviderconfigs
    singular: clusterproviderconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.users
      name: USERS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          A ClusterProviderConfig gives credentials and settings to Workspaces of any
          namespace.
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
            description: ProviderConfigSpec holds what Workspaces share.
            properties:
              backend:
                description: |-
                  Where state is kept. It replaces the module's backend. With neither, state
                  is kept in the built-in store.
                properties:
                  config:
                    description: The backend's settings. Keep its credentials in env
                      or credentials.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  type:
                    description: The backend's type, such as s3. The type local means
                      the built-in store.
                    pattern: ^[a-z][a-z0-9_]*$
                    type: string
                required:
                - type
                type: object
              backendFile:
                description: Settings, in HCL, for a backend that the module or configuration
                  declares.
                type: string
              configuration:
                description: HCL that is added to the root module, such as provider
                  blocks.
                type: string
              credentials:
                description: Files that are written beside the root module for each
                  run.
                items:
                  description: A Credential is a file for the engine or a provider
                    to read.
                  properties:
                    env:
                      description: 'A variable of the provider''s environment, for
                        source: Environment.'
                      properties:
                        name:
                          description: Name is the name of an environment variable.
                          type: string
                      required:
                      - name
                      type: object
                    filename:
                      description: |-
                        The file's name; any folder is dropped. A .git-credentials goes to git
                        alone, and a .terraformrc or .tofurc configures the engine's CLI.
                      minLength: 1
                      type: string
                    fs:
                      description: 'A file of the provider''s, for source: Filesystem.'
                      properties:
                        path:
                          description: Path is a filesystem path.
                          type: string
                      required:
                      - path
                      type: object
                    secretRef:
                      description: 'The content, for source: Secret.'
                      properties:
                        key:
                          description: The key.
                          minLength: 1
                          type: string
                        name:
                          description: The object's name.
                          minLength: 1
                          type: string
                        namespace:
                          description: The object's namespace. A ProviderConfig always
                            reads its own.
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    source:
                      description: Where the content comes from. None gives an empty
                        file.
                      enum:
                      - None
                      - Secret
                      - Environment
                      - Filesystem
                      type: string
                  required:
                  - filename
                  - source
                  type: object
                  x-kubernetes-validations:
                  - message: 'source: Secret needs secretRef'
                    rule: self.source != 'Secret' || has(self.secretRef)
                  - message: 'source: Environment needs env'
                    rule: self.source != 'Environment' || has(self.env)
                  - message: 'source: Filesystem needs fs'
                    rule: self.source != 'Filesystem' || has(self.fs)
                maxItems: 256
                type: array
              engine:
                description: The engine for Workspaces that name none.
                properties:
                  name:
                    description: Which engine.
                    enum:
                    - OpenTofu
                    - Terraform
                    type: string
                  version:
                    description: |-
                      An exact version, which is installed once with its signature checked. The
                      default is the one on PATH.
                    pattern: ^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$
                    type: string
                type: object
              env:
                description: Environment variables for the engine.
                items:
                  description: |-
                    A ConfigEnvVar is an environment variable. A value that is not empty wins,
                    then the ConfigMap, then the Secret.
                  properties:
                    configMapKeyRef:
                      description: Take the value from a ConfigMap.
                      properties:
                        key:
                          description: The key.
                          minLength: 1
                          type: string
                        name:
                          description: The object's name.
                          minLength: 1
                          type: string
                        namespace:
                          description: The object's namespace. A ProviderConfig always
                            reads its own.
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    name:
                      description: The variable's name.
                      pattern: ^[^=\s]+$
                      type: string
                    secretKeyRef:
                      description: Take the value from a Secret.
                      properties:
                        key:
                          description: The key.
                          minLength: 1
                          type: string
                        name:
                          description: The object's name.
                          minLength: 1
                          type: string
                        namespace:
                          description: The object's namespace. A ProviderConfig always
                            reads its own.
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    value:
                      description: The value.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 256
                type: array
              minimumApprovalPolicy:
                description: The laxest approvalPolicy that a Workspace gets. It can
                  be stricter.
                enum:
                - Auto
                - NonDestructive
                - Manual
                type: string
              pluginCache:
                description: Whether Workspaces share installed providers. The default
                  is true.
                type: boolean
              runner:
                description: How runs are carried out.
                properties:
                  useProviderIdentity:
                    description: |-
                      Give runs the provider's own environment, which IRSA and the kubernetes
                      backend's in_cluster_config need. Only for a ClusterProviderConfig.
                    type: boolean
                type: object
            type: object
            x-kubernetes-validations:
            - message: a ClusterProviderConfig's secretRef needs a namespace
              rule: '!has(self.credentials) || self.credentials.all(c, !has(c.secretRef)
                || has(c.secretRef.__namespace__))'
            - message: a ClusterProviderConfig's secretKeyRef and configMapKeyRef
                need a namespace
              rule: '!has(self.env) || self.env.all(e, (!has(e.secretKeyRef) || has(e.secretKeyRef.__namespace__))
                && (!has(e.configMapKeyRef) || has(e.configMapKeyRef.__namespace__)))'
            - message: set backend or backendFile, not both
              rule: '!has(self.backend) || !has(self.backendFile)'
          status:
            description: A ProviderConfigStatus defines the observed status of a ProviderConfig.
            properties:
              conditions:
                description: Conditions of the resource.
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
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              users:
                description: Users of this provider configuration.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
