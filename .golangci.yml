version: "2"

run:
  tests: true
  build-tags: [e2e]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/provideriac/provider-iac

linters:
  default: all
  disable:
    - contextcheck # A run outlives the reconcile that queues it, on purpose.
    # Blank lines, line length and the order of declarations are left to gofmt and the author.
    - decorder
    - embeddedstructfieldcheck
    - funcorder
    - lll
    - nlreturn
    - tagalign
    - whitespace
    - wsl
    - wsl_v5

    # These forbid ordinary Go.
    - gochecknoglobals # tables, patterns and schemes are package variables
    - inamedparam # a small interface's types often say enough
    - ireturn # crossplane-runtime's interfaces return interfaces
    - noinlineerr # `if err := f(); err != nil`
    - nonamedreturns # names document results, and deferred code sets them
    - varnamelen # short names in short scopes

    # These ask for ceremony that catches no bugs here.
    - err113 # an error is a sentence for a person; sentinels exist only where code tests for them
    - exhaustruct # Kubernetes types are meant to be filled in part
    - goconst # a repeated literal, such as a flag or a test value, reads best in place
    - mnd # likewise a file mode or a unit
    - prealloc # sizes are hinted where a profile says so
    - wrapcheck # context is added once, where it helps, not at every package boundary

    # Tests share real servers and a small machine, and may look inside their package.
    - paralleltest
    - testpackage
    - thelper # takes the closures of a table for helpers, which hides the line that failed

    # gocognit is the one limit on complexity.
    - cyclop
    - funlen
    - gocyclo
    - maintidx
    - nestif

    # There is no list of banned modules or headers for these to enforce.
    - goheader
    - gomodguard
    - gomodguard_v2

    - gosmopolitan # tests use other scripts on purpose
    - tagliatelle # JSON names are set by Kubernetes, the engines and the registries

  settings:
    # The layers of docs/architecture.md. Tests may import anything. API types and apimachinery are not clients.
    depguard:
      rules:
        # Only cmd/ imports the two programs.
        top:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/app/**", "!**/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/provideriac/provider-iac/internal/app$
            - pkg: github.com/provideriac/provider-iac/internal/app/
            - pkg: github.com/provideriac/provider-iac/internal/cli$
            - pkg: github.com/provideriac/provider-iac/internal/cli/
        # A controller asks the scheduler for a run, and never starts an engine itself.
        controller:
          list-mode: lax
          files: ["**/internal/controller/**", "!$test"]
          deny:
            - pkg: github.com/provideriac/provider-iac/internal/exec/
            - pkg: github.com/provideriac/provider-iac/internal/tf/engine
            - pkg: github.com/provideriac/provider-iac/internal/tf/proxy
        # Decisions are pure functions, so that property tests can reach them all.
        decide:
          list-mode: lax
          files: ["**/internal/decide/**", "!$test"]
          allow:
            - github.com/provideriac/provider-iac/internal/decide/
            - github.com/provideriac/provider-iac/internal/model/
            - github.com/provideriac/provider-iac/internal/tf/constraint
            - github.com/provideriac/provider-iac/internal/tf/tfconfig
          deny:
            - pkg: github.com/provideriac/provider-iac/internal/
            - pkg: k8s.io/client-go
            - pkg: sigs.k8s.io/controller-runtime
            - pkg: os$
            - pkg: os/
            - pkg: net$
            - pkg: net/http
        # The scheduler reports to the controllers through interfaces.
        schedule:
          list-mode: lax
          files: ["**/internal/schedule/**", "!$test"]
          deny:
            - pkg: github.com/provideriac/provider-iac/internal/controller/
        # The code of a run knows nothing of who asked for it.
        exec:
          list-mode: lax
          files: ["**/internal/exec/**", "!$test"]
          deny:
            - pkg: github.com/provideriac/provider-iac/internal/controller/
            - pkg: github.com/provideriac/provider-iac/internal/schedule/
        # The runner also works in the pod of a Job, which has no access to the API server.
        exec-in-any-pod:
          list-mode: lax
          files: ["**/internal/exec/**", "!**/internal/exec/job/**", "!**/internal/exec/credentials/**", "!$test"]
          deny:
            - pkg: github.com/provideriac/provider-iac/internal/kube/
            - pkg: k8s.io/client-go
            - pkg: sigs.k8s.io/controller-runtime
        # These packages know OpenTofu and Terraform, and nothing of Kubernetes.
        tf:
          list-mode: lax
          files: ["**/internal/tf/**", "!$test"]
          allow:
            - github.com/provideriac/provider-iac/internal/exec/sandbox
          deny:
            - pkg: github.com/provideriac/provider-iac/internal/controller/
            - pkg: github.com/provideriac/provider-iac/internal/decide/
            - pkg: github.com/provideriac/provider-iac/internal/exec/
            - pkg: github.com/provideriac/provider-iac/internal/kube/
            - pkg: github.com/provideriac/provider-iac/internal/schedule/
            - pkg: k8s.io/client-go
            - pkg: sigs.k8s.io/controller-runtime
        # These read and write the cluster or a forge, and start no runs.
        kube-cli-forge:
          list-mode: lax
          files: ["**/internal/kube/**", "**/internal/cli/**", "**/internal/forge/**", "!$test"]
          deny:
            - pkg: github.com/provideriac/provider-iac/internal/controller/
            - pkg: github.com/provideriac/provider-iac/internal/exec/
            - pkg: github.com/provideriac/provider-iac/internal/schedule/
        # Plain data, which every layer may import. test/layers checks what it links.
        model:
          list-mode: lax
          files: ["**/internal/model/**", "!$test"]
          allow:
            - github.com/provideriac/provider-iac/internal/model/
          deny:
            - pkg: github.com/provideriac/provider-iac/internal/
            - pkg: k8s.io/client-go
            - pkg: sigs.k8s.io/controller-runtime
        # Every other package is a helper, such as tarball, redact and metrics.
        leaves:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/app/**", "!**/internal/cli/**", "!**/internal/controller/**", "!**/internal/decide/**", "!**/internal/exec/**", "!**/internal/forge/**", "!**/internal/kube/**", "!**/internal/model/**", "!**/internal/schedule/**", "!**/internal/tf/**", "!$test"]
          deny:
            - pkg: github.com/provideriac/provider-iac/internal/controller/
            - pkg: github.com/provideriac/provider-iac/internal/decide/
            - pkg: github.com/provideriac/provider-iac/internal/exec/
            - pkg: github.com/provideriac/provider-iac/internal/kube/
            - pkg: github.com/provideriac/provider-iac/internal/schedule/
    errcheck:
      exclude-functions:
        # Nothing can be done about a failed write to the terminal or to a test server's client.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    gocritic:
      enabled-checks:
        - initClause # a call in the header of an `if` is easy to miss
    gosec:
      excludes:
        - G104 # errcheck reports unchecked errors
        # Running programs, and writing their files and folders at computed paths, is this program's job.
        - G204
        - G301
        - G302
        - G304
        - G306
        - G702
        - G703
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    generated: lax
    presets:
      - std-error-handling # closing a reader, removing a temporary file
    rules:
      # Table rows and fixtures repeat themselves, and a failed type assertion fails the test anyway.
      - path: _test\.go$
        linters: [dupl, dupword, forcetypeassert]
      # Tests hold made-up credentials, use seeded randomness, and walk folders of their own.
      - path: _test\.go$
        linters: [gosec]
        text: "G101|G122|G404"
      # API types register with their scheme in init, as Kubernetes types do.
      - path: ^apis/
        linters: [gochecknoinits]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
