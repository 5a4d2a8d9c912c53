package run

// An EngineName names an engine.
type EngineName string

// The engines.
const (
	OpenTofu  EngineName = "OpenTofu"
	Terraform EngineName = "Terraform"
)
