package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
)

// tour takes examples/demo through its life. Each claim that it makes is checked by a command.
func tour(ctx context.Context, s *session, providerArgs []string) error {
	if err := s.start(ctx, providerArgs); err != nil {
		return err
	}
	dir := filepath.Join(s.dir, "hello")
	file := filepath.Join(dir, "hello.txt")

	for _, step := range []struct {
		say      string
		commands []string
	}{
		{"Create a Workspace. Its inline module makes up a name, and writes a greeting into the one folder that its config opens.", []string{
			"mkdir " + dir,
			fmt.Sprintf("sed 's|/tmp/hello|%s|' examples/demo/workspace.yaml | kubectl apply -f -", dir),
			"kubectl wait workspace/hello --for=condition=Ready --timeout=2m",
			"kubectl get workspaces",
			"cat " + file,
		}},
		{"Its outputs are in its status. The sensitive one is only in the connection Secret.", []string{
			`kubectl get workspace hello -o jsonpath='{.status.atProvider.outputs}{"\n"}'`,
			"kubectl wait secret/hello --for=create --timeout=1m",
			"kubectl wait secret/hello --for=jsonpath='{.data.checksum}' --timeout=1m",
			`kubectl get secret hello -o go-template='{{range $k, $v := .data}}{{$k}}: {{base64decode $v}}{{"\n"}}{{end}}'`,
		}},
		{"Tamper with the file.", []string{
			"echo 'Tampered!' | tee " + file,
		}},
		{"Tell the provider nothing. Its next drift check, at most a few seconds away, repairs the file.", []string{
			fmt.Sprintf("until grep -s Hello %s; do sleep 1; done", file),
			"kubectl wait workspace/hello --for=jsonpath='{.status.atProvider.phase}'=Ready --timeout=2m",
			"kubectl events --for workspace/hello",
		}},
		{"Delete the Workspace. That destroys what it made.", []string{
			"kubectl delete workspace hello --timeout=2m",
			fmt.Sprintf("test ! -e %s && echo 'The file is gone.'", file),
		}},
	} {
		s.say(step.say)
		if err := s.sh(ctx, step.commands...); err != nil {
			if ctx.Err() == nil && !errors.Is(err, errProviderExited) {
				s.say("That failed. This is the Workspace's state:")
				_ = s.sh(ctx, "kubectl describe workspace hello") // The step's error is the one to report.
			}
			return err
		}
	}

	s.say("Done. `make dev` starts the same control plane for your own manifests.")
	return nil
}
