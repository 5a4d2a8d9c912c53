package job

import (
	"time"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// The link's paths. An apply can outlive an upgrade of the provider, so what it
// posts to pathEvent and pathOutcome has to stay readable from one release to the next.
const (
	pathAssignment = "/v1/assignment"
	pathBlob       = "/v1/blob"
	pathEngine     = "/v1/engine"
	pathProviders  = "/v1/providers"
	pathFiles      = "/v1/files"
	pathEvent      = "/v1/event"
	pathOrders     = "/v1/orders"
	pathOutcome    = "/v1/outcome"
)

const (
	// serverName is in the link's certificate, whatever its URL.
	serverName = "provider-iac"

	// headerProcess tells one start of a pod from another.
	headerProcess = "Iac-Process"

	// The files of the Secret that a pod mounts in its work folder, which runs cannot read.
	linkFolder = "link"
	fileToken  = "token"
	fileCA     = "ca.crt"

	// maxBody bounds an event or an outcome, maxContent each blob in it once unpacked,
	// and maxQuestion any other call.
	maxBody     = 512 << 20
	maxContent  = 512 << 20
	maxQuestion = 1 << 20

	// ordersWait is how long a call for orders is held.
	ordersWait = 15 * time.Second
)

// An assignment is a run, with what the pod cannot know of the provider's set-up.
type assignment struct {
	Request   run.Request `json:"Request"`
	CLIConfig []byte      `json:"CLIConfig"`

	// Proxies are the provider's variables for HTTP proxies.
	Proxies map[string]string `json:"Proxies"`

	// Schemas are the accelerator's, from the last run of this tenant and config.
	Schemas *blob.Blob `json:"Schemas"`

	// Grace is how long an apply may go on after SIGTERM.
	Grace            time.Duration `json:"Grace"`
	AllowUnsandboxed bool          `json:"AllowUnsandboxed"`
}

// A numbered event can be posted again without counting twice.
type numbered struct {
	Number int       `json:"Number"`
	Event  run.Event `json:"Event"`
}

// orders are the provider's for a run that is under way.
type orders struct {
	Interrupt bool `json:"Interrupt"`
}

// An outcome is the end of a run. Schemas are set if they have changed.
type outcome struct {
	Result  run.Result `json:"Result"`
	Error   *run.Error `json:"Error"`
	Schemas *blob.Blob `json:"Schemas"`
}

// A reply has a value, or an error that trying again does not mend.
type reply[T any] struct {
	Value T          `json:"Value"`
	Error *run.Error `json:"Error"`
}

type nothing struct{}

func wireError(err error) *run.Error {
	if err == nil {
		return nil
	}
	return &run.Error{Class: run.ClassOf(err), Message: err.Error()}
}
