// Package sandbox starts the commands that a tenant's input can steer.
//
// Each command runs under a launcher, which is this same program started
// again. The launcher gives the command an environment built from nothing,
// confines it with Landlock, and sees to it that no descendant outlives it.
package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"time"
)

// The launcher's own environment. The command's variables carry a prefix on
// the way, so that none of them can act on the launcher.
const (
	envOwn     = "IAC_LAUNCH_"
	envProgram = envOwn + "PROGRAM"
	envGrace   = envOwn + "GRACE"
	envWalls   = envOwn + "WALLS"
	envInside  = envOwn + "INSIDE"
	envSay     = envOwn + "SAY"
	envPrefix  = envOwn + "SET_"
)

// A Sandbox describes the surroundings of a command.
type Sandbox struct {
	// Env is the command's whole environment.
	Env map[string]string

	// Grace is how long an interrupted command may take before it is killed.
	Grace time.Duration

	// Confined means that the command reaches only itself and what Walls name.
	Confined  bool
	PathRules PathRules
}

// New returns a box that can use the system's programs and certificates, and
// write nowhere. It is confined wherever the kernel has Landlock.
func New() Sandbox {
	env := HostEnv()
	return Sandbox{Env: env, Confined: ABI() > 0, PathRules: systemWalls(env)}
}

// HostEnv returns the few variables of this process that every command needs
// to find programs and reach the network.
func HostEnv() map[string]string {
	env := lookUp("PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
	maps.Copy(env, ProxyEnv())
	return env
}

// ProxyEnv returns those of HostEnv that would hold in another pod too.
func ProxyEnv() map[string]string {
	return lookUp("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
}

func lookUp(names ...string) map[string]string {
	env := map[string]string{}
	for _, name := range names {
		if v, ok := os.LookupEnv(name); ok {
			env[name] = v
		}
	}
	return env
}

// With returns a copy of the box with more variables.
func (b Sandbox) With(env map[string]string) Sandbox {
	merged := make(map[string]string, len(b.Env)+len(env))
	maps.Copy(merged, b.Env)
	maps.Copy(merged, env)
	b.Env = merged
	return b
}

// Launcher returns an executable and the environment to start it with. It
// passes its arguments, its exit code and SIGINT on to and from program.
func (b Sandbox) Launcher(program string) (string, map[string]string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", nil, fmt.Errorf("cannot find this program's executable: %w", err)
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", nil, fmt.Errorf("cannot find %s: %w", program, err)
	}
	env := map[string]string{envProgram: path, envGrace: b.Grace.String()}
	if b.Confined {
		walls, err := json.Marshal(b.Reading(path).PathRules)
		if err != nil {
			return "", nil, err
		}
		env[envWalls] = string(walls)
	}
	for name, value := range b.Env {
		env[envPrefix+name] = value
	}
	return self, env, nil
}

// Saying returns the environment in which a launcher prints some text, and starts
// nothing.
func Saying(text string) map[string]string { return map[string]string{envSay: text} }

// Command prepares program to run in dir. When ctx ends the program is
// interrupted, and killed with its descendants once the grace is over.
func (b Sandbox) Command(ctx context.Context, dir, program string, args ...string) (*exec.Cmd, error) {
	launcher, env, err := b.Launcher(program)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, launcher, args...)
	cmd.Dir = dir
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.SysProcAttr = boundToParent()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd, nil
}
