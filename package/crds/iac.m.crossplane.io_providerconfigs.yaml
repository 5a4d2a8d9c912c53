---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: providerconfigs.iac.m.crossplane.io
spec:
  group: iac.m.crossplane.io
  names:
    categories:
    - crossplane
    - provider
    - iac
    kind: ProviderConfig
    listKind: ProviderConfigList
    plural: providerconfigs
    singular: providerconfig
  scope: Namespaced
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
          A ProviderConfig gives credentials and settings to the Workspaces of its
          namespace. It reads only that namespace, whatever its references say.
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
              awsKMS:
                description: The AWS KMS that decrypts credentials and env.
                properties:
                  endpoint:
                    description: A URL that serves KMS and STS in the place of AWS's
                      own.
                    pattern: ^https?://[^@\s]+$
                    type: string
                  region:
                    description: The key's region.
                    pattern: ^[a-z0-9-]+$
                    type: string
                  roleARN:
                    description: The role that may decrypt.
                    type: string
                  secretRef:
                    description: |-
                      A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps
                      AWS_SESSION_TOKEN.
                    properties:
                      name:
                        description: The object's name.
                        minLength: 1
                        type: string
                      namespace:
                        description: |-
                          The object's namespace, which a ClusterProviderConfig has to give. A
                          ProviderConfig always uses its own.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  serviceAccountRef:
                    description: The ServiceAccount that assumes roleARN, as a web
                      identity.
                    properties:
                      name:
                        description: The object's name.
                        minLength: 1
                        type: string
                      namespace:
                        description: |-
                          The object's namespace, which a ClusterProviderConfig has to give. A
                          ProviderConfig always uses its own.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - region
                type: object
                x-kubernetes-validations:
                - message: roleARN and serviceAccountRef go together
                  rule: has(self.roleARN) == has(self.serviceAccountRef)
                - message: set secretRef or serviceAccountRef, not both
                  rule: '!has(self.secretRef) || !has(self.serviceAccountRef)'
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
                    awsKMS:
                      description: 'The encrypted content, for source: AWSKMS.'
                      properties:
                        ciphertext:
                          description: What aws kms encrypt prints as CiphertextBlob.
                            KMS encrypts up to 4 KiB.
                          maxLength: 16384
                          minLength: 1
                          type: string
                        context:
                          additionalProperties:
                            type: string
                          description: The encryption context that it was made with.
                          type: object
                      required:
                      - ciphertext
                      type: object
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
                          description: |-
                            The object's namespace. A namespaced Workspace or config reads only its own. A
                            cluster-scoped Workspace's default is its tenant's, and a shared config has none.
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
                      - Vault
                      - AWSKMS
                      type: string
                    vault:
                      description: 'A secret in Vault, for source: Vault.'
                      properties:
                        key:
                          description: The field to take. The default is all of them,
                            as JSON.
                          type: string
                        path:
                          description: The path in Vault's API, such as secret/data/team
                            or aws/creds/deploy.
                          minLength: 1
                          type: string
                      required:
                      - path
                      type: object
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
                  - message: 'source: Vault needs vault'
                    rule: self.source != 'Vault' || has(self.vault)
                  - message: 'source: AWSKMS needs awsKMS'
                    rule: self.source != 'AWSKMS' || has(self.awsKMS)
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
                    awsKMS:
                      description: Decrypt the value with AWS KMS, for each run.
                      properties:
                        ciphertext:
                          description: What aws kms encrypt prints as CiphertextBlob.
                            KMS encrypts up to 4 KiB.
                          maxLength: 16384
                          minLength: 1
                          type: string
                        context:
                          additionalProperties:
                            type: string
                          description: The encryption context that it was made with.
                          type: object
                      required:
                      - ciphertext
                      type: object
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
                          description: |-
                            The object's namespace. A namespaced Workspace or config reads only its own. A
                            cluster-scoped Workspace's default is its tenant's, and a shared config has none.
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
                          description: |-
                            The object's namespace. A namespaced Workspace or config reads only its own. A
                            cluster-scoped Workspace's default is its tenant's, and a shared config has none.
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    value:
                      description: The value.
                      type: string
                    vault:
                      description: Take the value from Vault, for each run.
                      properties:
                        key:
                          description: The field to take. The default is all of them,
                            as JSON.
                          type: string
                        path:
                          description: The path in Vault's API, such as secret/data/team
                            or aws/creds/deploy.
                          minLength: 1
                          type: string
                      required:
                      - path
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a variable with vault or awsKMS can have no other source
                    rule: '!(has(self.vault) || has(self.awsKMS)) || !(has(self.vault)
                      && has(self.awsKMS) || has(self.value) || has(self.configMapKeyRef)
                      || has(self.secretKeyRef))'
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
              repositories:
                description: |-
                  Keys to private repositories and registries. They are used to fetch, and
                  module code never sees them.
                items:
                  description: A Repository gives a key to the addresses under a URL.
                  properties:
                    secretRef:
                      description: |-
                        A Secret with username and password, token, or identity and known_hosts; and
                        ca.crt.
                      properties:
                        name:
                          description: The object's name.
                          minLength: 1
                          type: string
                        namespace:
                          description: |-
                            The object's namespace, which a ClusterProviderConfig has to give. A
                            ProviderConfig always uses its own.
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    url:
                      description: |-
                        A host, an owner or one repository, such as https://git.example.com/platform.
                        Of several that fit an address, the longest is used.
                      minLength: 1
                      type: string
                  required:
                  - secretRef
                  - url
                  type: object
                maxItems: 256
                type: array
              runner:
                description: How runs are carried out.
                properties:
                  accelerate:
                    description: |-
                      Whether schemas and validations are answered from a cache, which spares most
                      of a plan's cost and never changes it. The default is true.
                    type: boolean
                  hostPaths:
                    description: |-
                      Files and folders of the provider's that runs can reach. Only for a
                      ClusterProviderConfig.
                    items:
                      description: A HostPath opens a part of the provider's file
                        system to runs.
                      properties:
                        path:
                          description: An absolute path that exists, and is apart
                            from the work folder.
                          maxLength: 1024
                          pattern: ^/
                          type: string
                        writable:
                          description: Whether runs can also write there.
                          type: boolean
                      required:
                      - path
                      type: object
                    maxItems: 64
                    type: array
                  useProviderIdentity:
                    description: |-
                      Give runs the provider's own environment and tokens, which IRSA and the
                      kubernetes backend's in_cluster_config need. Only for a ClusterProviderConfig.
                    type: boolean
                type: object
              vault:
                description: The Vault that credentials and env can come from.
                properties:
                  address:
                    description: The server's URL.
                    pattern: ^https?://[^@\s]+$
                    type: string
                  caSecretRef:
                    description: |-
                      The certificates, in PEM, that the server's is checked against. The default
                      is the system's.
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
                        description: |-
                          The object's namespace. A namespaced Workspace or config reads only its own. A
                          cluster-scoped Workspace's default is its tenant's, and a shared config has none.
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  kubernetes:
                    description: Log in as a ServiceAccount.
                    properties:
                      mountPath:
                        description: Where the auth method is mounted. The default
                          is kubernetes.
                        type: string
                      role:
                        description: The role in Vault. Its audience has to be vault.
                        minLength: 1
                        type: string
                      serviceAccountRef:
                        description: The ServiceAccount to log in as.
                        properties:
                          name:
                            description: The object's name.
                            minLength: 1
                            type: string
                          namespace:
                            description: |-
                              The object's namespace, which a ClusterProviderConfig has to give. A
                              ProviderConfig always uses its own.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - role
                    - serviceAccountRef
                    type: object
                  namespace:
                    description: The namespace in Vault.
                    type: string
                  tokenSecretRef:
                    description: Log in with a token.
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
                        description: |-
                          The object's namespace. A namespaced Workspace or config reads only its own. A
                          cluster-scoped Workspace's default is its tenant's, and a shared config has none.
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                required:
                - address
                type: object
                x-kubernetes-validations:
                - message: vault needs exactly one of tokenSecretRef and kubernetes
                  rule: has(self.tokenSecretRef) != has(self.kubernetes)
            type: object
            x-kubernetes-validations:
            - message: 'only a ClusterProviderConfig can read the provider''s environment
                or files: use source: Secret'
              rule: '!has(self.credentials) || self.credentials.all(c, c.source !=
                ''Environment'' && c.source != ''Filesystem'')'
            - message: only a ClusterProviderConfig can use the provider's identity
              rule: '!has(self.runner) || !has(self.runner.useProviderIdentity) ||
                !self.runner.useProviderIdentity'
            - message: only a ClusterProviderConfig can have hostPaths
              rule: '!has(self.runner) || !has(self.runner.hostPaths)'
            - message: 'only a ClusterProviderConfig can use the provider''s identity:
                give awsKMS a secretRef or a serviceAccountRef'
              rule: '!has(self.awsKMS) || has(self.awsKMS.secretRef) || has(self.awsKMS.serviceAccountRef)'
            - message: set backend or backendFile, not both
              rule: '!has(self.backend) || !has(self.backendFile)'
            - message: a value from Vault needs spec.vault
              rule: has(self.vault) || (!has(self.credentials) || self.credentials.all(c,
                c.source != 'Vault')) && (!has(self.env) || self.env.all(e, !has(e.vault)))
            - message: a value from AWS KMS needs spec.awsKMS
              rule: has(self.awsKMS) || (!has(self.credentials) || self.credentials.all(c,
                c.source != 'AWSKMS')) && (!has(self.env) || self.env.all(e, !has(e.awsKMS)))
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
