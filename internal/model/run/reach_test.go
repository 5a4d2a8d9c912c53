package run

import "testing"

func TestReach(t *testing.T) {
	for path, want := range map[string]bool{"db": true, "db/a/b.tf": true, "env/prod": true, "db2/main.tf": false, "env/prod2": false, "env/test": false} {
		if got := (LoadablePaths{"db", "env/prod"}).Covers(path); got != want || !LoadablePaths(nil).Covers(path) || !(LoadablePaths{"."}).Covers(path) {
			t.Errorf("%s: got %t, or the top or an unknown reach does not cover it", path, got)
		}
	}
}
