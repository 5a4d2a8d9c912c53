package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/harness"
)

var build = sync.OnceValue(func() error {
	out, err := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-w", "-buildvcs=false", "-o", binDir, "github.com/provideriac/provider-iac/cmd/kubectl-iac").CombinedOutput()
	if err != nil {
		return fmt.Errorf("cannot build kubectl-iac: %w\n%s", err, out)
	}
	return nil
})

// A user runs the program. The methods that return a user return a changed copy.
type user struct {
	t          *testing.T
	kubeconfig string
	dir, stdin string
	env        []string
}

// offline returns a user who has no cluster.
func offline(t *testing.T) user {
	t.Helper()
	if testing.Short() {
		t.Skip("builds the program")
	}
	harness.Must(t, build())
	return user{t: t, kubeconfig: os.DevNull}
}

// admin returns a user with every right, whose context is in the tenant's namespace.
func admin(t *testing.T, n *harness.Tenant) user {
	t.Helper()
	return login(t, n, "")
}

// member returns a user whose rights are all in the tenant's namespace. They cover the provider's kinds,
// Secrets, ConfigMaps, and any further rules that are given.
func member(t *testing.T, n *harness.Tenant, more ...rbacv1.PolicyRule) user {
	t.Helper()
	return userWith(t, n, append(more,
		rbacv1.PolicyRule{APIGroups: []string{v1beta1.Group}, Resources: []string{"*"}, Verbs: []string{"*"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets", "configmaps"}, Verbs: []string{"*"}},
	)...)
}

// userWith returns a user who has only these rights in the tenant's namespace, and may read its Runs.
func userWith(t *testing.T, n *harness.Tenant, rules ...rbacv1.PolicyRule) user {
	t.Helper()
	role := &rbacv1.Role{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.Namespace, GenerateName: n.Namespace + "-user-"},
		Rules:      append(rules, rbacv1.PolicyRule{APIGroups: []string{v1beta1.Group}, Resources: []string{"runs"}, Verbs: []string{"get", "list"}}),
	}
	n.Create(role)
	n.Create(&rbacv1.RoleBinding{
		ObjectMeta: n.Meta(role.Name),
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role.Name}},
	})
	config := n.Cluster.Config()
	config.Impersonate.UserName = role.Name
	c, err := client.New(config, client.Options{Scheme: n.Cluster.Client.Scheme(), Mapper: n.Cluster.Client.RESTMapper()})
	harness.Must(t, err)
	harness.Eventually(t, "the role to take effect", func() bool {
		return c.List(t.Context(), &v1beta1.RunList{}, client.InNamespace(n.Namespace)) == nil
	})
	return login(t, n, role.Name)
}

func login(t *testing.T, n *harness.Tenant, name string) user {
	t.Helper()
	config, err := clientcmd.LoadFromFile(n.Cluster.Kubeconfig())
	harness.Must(t, err)
	current := config.Contexts[config.CurrentContext]
	current.Namespace = n.Namespace
	config.AuthInfos[current.AuthInfo].Impersonate = name
	u := offline(t)
	u.kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	harness.Must(t, clientcmd.WriteToFile(*config, u.kubeconfig))
	return u
}

// in sets the working folder.
func (u user) in(dir string) user { u.dir = dir; return u }

// typing sets standard input, which is not a terminal.
func (u user) typing(stdin string) user { u.stdin = stdin; return u }

// with adds KEY=value pairs to the environment.
func (u user) with(env ...string) user { u.env = slices.Concat(u.env, env); return u }

func (u user) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), filepath.Join(binDir, "kubectl-iac"), args...)
	cmd.Dir, cmd.Stdin = u.dir, strings.NewReader(u.stdin)
	cmd.Env = slices.Concat(os.Environ(), []string{"KUBECONFIG=" + u.kubeconfig, "KUBERNETES_SERVICE_HOST=", "NO_COLOR=", "TERM=xterm"}, u.env)
	return cmd
}

// A result is how the program ended.
type result struct {
	stdout, stderr string
	code           int
}

// all returns both streams.
func (r result) all() string { return r.stdout + r.stderr }

// run runs the program to its end.
func (u user) run(args ...string) result {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		harness.Must(u.t, err)
	}
	return result{stdout: stdout.String(), stderr: stderr.String(), code: cmd.ProcessState.ExitCode()}
}

// exits runs the program, and ends the test unless it exits with this code.
func (u user) exits(code int, args ...string) result {
	u.t.Helper()
	r := u.run(args...)
	if r.code != code {
		u.t.Fatalf("kubectl iac %s: exit code %d, want %d\n%s", strings.Join(args, " "), r.code, code, r.all())
	}
	return r
}

// ok is run for a command that has to succeed.
func (u user) ok(args ...string) result {
	u.t.Helper()
	return u.exits(0, args...)
}

// fails is run for a command that has to end with exit code 1. It returns standard error.
func (u user) fails(args ...string) string {
	u.t.Helper()
	return u.exits(1, args...).stderr
}
