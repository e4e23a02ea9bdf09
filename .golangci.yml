version: "2"
run:
  timeout: 10m
  allow-parallel-runners: true
linters:
  enable: [errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: guard/service/internal/view/ # elements read as markup only without a prefix
        text: dot.imports
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
