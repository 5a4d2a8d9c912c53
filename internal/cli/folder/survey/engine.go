package survey

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// LockFile pins the providers.
const LockFile = ".terraform.lock.hcl"

const tofuRegistry = `"` + address.OpenTofuRegistry + "/"

// Terraform always indents a state. OpenTofu did so only in versions 1.6 and 1.7.
var firstTofu = regexp.MustCompile(`^1\.[67]\.`)

// setEngine keeps the first answer, so the strongest evidence has to come first.
func (r *reader) setEngine(name v1beta1.EngineName, reason string) {
	if r.Engine == "" {
		r.Engine, r.EngineReason = name, reason
	}
}

// engineByRegistry infers the engine from the registry in provider addresses. Only OpenTofu uses both
// registries, so its registry is checked first.
func (r *reader) engineByRegistry(text []byte, reason string) {
	if bytes.Contains(text, []byte(tofuRegistry)) {
		r.setEngine(v1beta1.EngineOpenTofu, reason)
	} else if bytes.Contains(text, []byte(`"`+address.TerraformRegistry+"/")) {
		r.setEngine(v1beta1.EngineTerraform, reason)
	}
}

// readLock imports the lock file even if it is ignored. The file holds no secrets, and without it the
// providers' versions could change.
func (r *reader) readLock() error {
	r.setEngine(r.opts.Engine, "--engine says so")
	path := r.tree.abs(LockFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		_, err = tfconfig.ParseHCL(LockFile, data)
	}
	if err != nil {
		return err
	}
	const reason = "the lock file is that engine's"
	data = tfconfig.Text(data)
	if bytes.Contains(data, []byte(`"tofu init"`)) {
		r.setEngine(v1beta1.EngineOpenTofu, reason)
	} else if bytes.Contains(data, []byte(`"terraform init"`)) {
		r.setEngine(v1beta1.EngineTerraform, reason)
	}
	r.engineByRegistry(data, reason)
	r.picks.handled[path] = true
	if r.opts.Remote && !r.tree.included(path) && committed(path) {
		r.picks.leave(path, Left{Reason: "it is committed, so the source should have it; --include takes it all the same"})
	} else {
		r.inline(LockFile, data, len(data))
	}
	return nil
}

// committed reports whether a file is committed to Git and unchanged.
func committed(path string) bool {
	git := exec.CommandContext(context.Background(), "git", "--no-optional-locks", "status", "--porcelain", "--ignored", "--untracked-files=all", "--", filepath.Base(path))
	git.Dir = filepath.Dir(path)
	changes, err := git.Output()
	return err == nil && len(changes) == 0
}

// engineOfState infers the engine from the state, which is the weakest evidence. The default is OpenTofu.
func (r *reader) engineOfState() {
	const reason = "the state is that engine's"
	if s := r.State; s != nil {
		var head struct {
			Version string `json:"terraform_version"`
		}
		_ = json.Unmarshal(s.Content, &head)      // The content is known to be valid.
		providers, _ := json.Marshal(s.providers) //nolint:errchkjson // Strings always marshal.
		r.engineByRegistry(providers, reason)
		compact := s.Encrypted || bytes.HasPrefix(s.Content, []byte(`{"`))
		if compact {
			r.setEngine(v1beta1.EngineOpenTofu, reason)
		} else if head.Version != "" && !firstTofu.MatchString(head.Version) {
			r.setEngine(v1beta1.EngineTerraform, reason)
		}
		if r.Engine == v1beta1.EngineTerraform && !compact && !bytes.Contains(providers, []byte(tofuRegistry)) {
			r.EngineVersion = head.Version
		}
	}
	r.setEngine(v1beta1.EngineOpenTofu, "nothing in the folder names one; --engine does")
}
