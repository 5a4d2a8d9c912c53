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
    - depguard
    - goheader
    - gomodguard
    - gomodguard_v2

    - gosmopolitan # tests use other scripts on purpose
    - tagliatelle # JSON names are set by Kubernetes, the engines and the registries

  settings:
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
