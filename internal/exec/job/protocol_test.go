package job

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// A pod that is applying outlives an upgrade of the provider. The files in
// testdata/link-v1 hold what a pod of the first release sends and expects from then
// on, with every field set. Never edit them.
func TestTheLinkStillSpeaksVersion1(t *testing.T) {
	t.Parallel()
	roundTrip[numbered](t, "event.json")
	roundTrip[outcome](t, "apply-outcome.json")
	roundTrip[reply[orders]](t, "orders-reply.json")
}

// roundTrip fails unless every value in a fixture survives decoding and encoding.
func roundTrip[Message any](t *testing.T, fixture string) {
	t.Helper()
	want, err := os.ReadFile(filepath.Join("testdata", "link-v1", fixture))
	must(t, err)
	var message Message
	must(t, json.NewDecoder(bytes.NewReader(want)).Decode(&message))
	got, err := json.Marshal(message)
	must(t, err)

	var wantTree, gotTree any
	must(t, json.Unmarshal(want, &wantTree))
	must(t, json.Unmarshal(got, &gotTree))
	equal(t, fixture, gotTree, wantTree)
}
