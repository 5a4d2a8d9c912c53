package job

import (
	"encoding/json"
	"slices"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// What a pod says goes into a record, which has to fit a Secret or can never be committed.
const (
	maxText     = 8 << 10
	maxLog      = 128 << 10
	maxRecorded = 256 << 10

	// maxLineage is small because each version of a state repeats it.
	maxLineage = 256
)

// trimEvent cuts an event's texts, and reports whether the rest can be stored.
func trimEvent(e *run.Event) bool {
	if e.Found != nil {
		cut(&e.Found.Location.Description)
	}
	cutLines(e.Log)
	recorded := *e
	recorded.Log = nil
	return storable(&recorded)
}

// trimOutcome does the same for an outcome.
func trimOutcome(o *outcome) bool {
	res := &o.Result
	if o.Error != nil {
		cut(&o.Error.Message)
	}
	cut(&res.Warning, &res.InFlight, &res.Made)
	cutLines(res.LogEnd)
	res.Log = run.Truncate(res.Log, maxLog)
	recorded := *o
	recorded.Result.Report, recorded.Result.Lost, recorded.Result.Log, recorded.Result.LogEnd = run.Report{}, nil, "", nil
	return storable(&recorded)
}

func cut(texts ...*string) {
	for _, text := range texts {
		*text = run.Truncate(*text, maxText)
	}
}

func cutLines(lines []string) {
	for i := range lines {
		lines[i] = run.Truncate(lines[i], maxLog)
	}
}

// storable leaves out the blobs' content, which is stored apart.
func storable[T any](message *T) bool {
	if slices.ContainsFunc(every[run.StateSummary](message), func(s *run.StateSummary) bool { return len(s.Lineage) > maxLineage }) {
		return false
	}
	for _, b := range blobsOf(message) {
		defer func(data []byte) { b.Data = data }(b.Data)
		b.Data = nil
	}
	text, err := json.Marshal(message)
	return err == nil && len(text) <= maxRecorded
}
