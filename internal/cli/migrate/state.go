package migrate

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/kube/statesecrets"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// A route is how the old state reaches the new Workspace.
type route int

const (
	// inPlace leaves the state in its backend.
	inPlace route = iota

	// inModule leaves the state in a backend that the module is assumed to declare.
	inModule

	// fromSecret and fromFile copy the state into the built-in store.
	fromSecret
	fromFile
)

func (r route) copies() bool { return r == fromSecret || r == fromFile }

// A state is an old state that has been read.
type state struct {
	*engine.State

	content []byte

	// version is the version of the engine that wrote the state.
	version string

	// file is the value of --state.
	file string
}

// readState reads a state, which may be compressed with gzip.
func readState(r io.Reader) (*state, error) {
	content, err := io.ReadAll(io.LimitReader(r, statesecrets.MaxState+1))
	if err != nil {
		return nil, err
	}
	if zr, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		zr.Multistream(false)
		if content, err = io.ReadAll(io.LimitReader(zr, statesecrets.MaxState+1)); err != nil {
			return nil, fmt.Errorf("it is damaged: %w", err)
		}
	}
	if len(content) > statesecrets.MaxState {
		return nil, fmt.Errorf("it is over %d MiB", statesecrets.MaxState>>20)
	}
	s := &state{content: tfconfig.Text(content)}
	if s.State, err = engine.ParseState(s.content); err != nil {
		return nil, err
	}
	var header struct {
		Version string `json:"terraform_version"`
	}
	if json.Unmarshal(s.content, &header) == nil && release.MatchString(header.Version) {
		s.version = header.Version
	}
	return s, nil
}

// readSecret reads a state of the kubernetes backend. Since version 1.6, Terraform splits a large state
// over several Secrets.
func readSecret(ctx context.Context, source objectSource, key client.ObjectKey) (*state, error) {
	var packed []byte
	for part, n := key, 1; len(packed) <= statesecrets.MaxState; n++ {
		data, err := source.data(ctx, inputs.KindSecret, part)
		if err != nil {
			return nil, err
		}
		if data == nil && n == 1 {
			return nil, errors.New("that Secret does not exist")
		}
		if data == nil {
			break
		}
		packed = append(packed, data[statesecrets.Key]...)
		part.Name = key.Name + "-part-" + strconv.Itoa(n)
	}
	return readState(bytes.NewReader(packed))
}

// engine returns the engine that wrote the state, or "" if the state does not show it.
func (s *state) engine() v1beta1.EngineName {
	from := func(host string) bool {
		return slices.ContainsFunc(s.Providers, func(p string) bool { return strings.HasPrefix(p, host+"/") })
	}
	written, err := version.NewVersion(s.version)
	switch {
	case s.Encrypted, from(address.OpenTofuRegistry):
		return v1beta1.EngineOpenTofu
	// OpenTofu began at 1.6.
	case from(address.TerraformRegistry), err == nil && written.Core().LessThan(version.Must(version.NewVersion("1.6.0"))):
		return v1beta1.EngineTerraform
	}
	return ""
}

// locate decides how the state in a backend reaches the new Workspace, and reads the state if it is to be
// copied. A backend with no type stands for whichever backend the module declares.
func (c *converter) locate(ctx context.Context, m *migration, b backend) error {
	m.backend = b
	switch {
	case b.Type == backendLocal:
		m.route = fromFile
	case b.Type == "":
		m.route = inModule
	case !b.inCluster():
	case c.keepBackend && !m.config.shared():
		return errors.New("--keep-backend needs the provider's identity to reach the state's Secret, which only a shared config can give: leave the flag out")
	case c.keepBackend:
	case b.partial:
		m.route = fromFile
	default:
		m.route = fromSecret
		m.stateSecret.Namespace, m.stateSecret.Name = b.secret(m.engineWorkspace)
	}

	switch {
	case c.state != nil && m.route == inPlace:
		return fmt.Errorf("its state stays in %s: leave --state out", b.Locate(m.engineWorkspace, nil).Description)
	case c.state != nil:
		m.route, m.state = fromFile, c.state
	case m.route == fromSecret:
		var err error
		m.state, err = readSecret(ctx, c.source.live(), m.stateSecret)
		if c.source.cluster != nil {
			m.stateErr = err
		}
	}
	if m.state != nil && !m.state.Encrypted && m.state.Summary.Resources == 0 {
		m.notef("The state holds no resources, so requireExistingState will block the Workspace. Remove it if the module has none.")
	}
	if file := b.Setting("config_path"); m.route == inPlace && (strings.HasPrefix(file, "/") || strings.HasPrefix(file, "~")) {
		m.notef("The backend's config_path is a file of the old pod's. Give the config that kubeconfig as a credential, and name it there.")
	}
	return nil
}

// lastMPLTerraform is the last Terraform release under the MPL, which provider-terraform runs.
const lastMPLTerraform = "1.5.7"

// chooseEngine gives the Workspace the engine that the old object used. name and exact are the engine and
// its version as far as the old operator fixes them, and are otherwise empty.
func (c *converter) chooseEngine(m *migration, name v1beta1.EngineName, exact string) error {
	if name != "" && c.engine != "" && c.engine != name {
		m.notef("--engine is ignored: %s runs %s. Change the engine after the migration.", m.kind.operator, name)
	}
	name = cmp.Or(name, c.engine)
	if name == "" && m.state != nil {
		name = m.state.engine()
	}
	if name == "" && m.stateErr != nil {
		return fmt.Errorf("cannot read its state, which tells its engine, from Secret %s: %w. Give the state with --state, or the engine with --engine", m.stateSecret, m.stateErr)
	}
	if name == "" {
		return errors.New("its engine is whichever its runner's image holds, and no state tells which: give --engine OpenTofu or --engine Terraform")
	}
	exact = cmp.Or(c.engineVersion, exact)
	// The provider's image has no Terraform, so the provider needs a version to install.
	if exact == "" && name == v1beta1.EngineTerraform {
		if m.state != nil {
			exact = m.state.version
		}
		if exact == "" {
			exact = lastMPLTerraform
			m.notef("Terraform's version is taken to be %s. If the old pod runs another, give --engine-version.", exact)
		}
	}
	if exact != "" && !release.MatchString(exact) {
		return fmt.Errorf("%q is not an exact version of the engine, such as %s: give --engine-version", exact, lastMPLTerraform)
	}
	m.params.Engine = &v1beta1.Engine{Name: name, Version: exact}
	return nil
}
