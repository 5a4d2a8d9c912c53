package differential

import (
	"context"
	"crypto/md5" //nolint:gosec // It only tells that a text is whole.
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/test/provider6"
)

func (b *bench) await(what string, done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (b *bench) awaitEvent(event string) {
	b.t.Helper()
	b.await(event, func() bool { return strings.Contains(b.read(provider6.Journal), " "+event+"\n") })
}

func gone(pid string) bool {
	n, err := strconv.Atoi(pid)
	return err == nil && errors.Is(syscall.Kill(n, 0), syscall.ESRCH)
}

func TestAWarmCheckStartsOneProcess(t *testing.T) {
	onBothEngines(t, func(t *testing.T, b *bench) {
		b.use("six")
		b.write("main.tf", sixProvider+file("six_file", "a", "1"))
		s, box := b.accelerate(t.Context())
		b.init(box)
		same(t, "the processes of init", 0, len(b.journal()))
		if _, err := os.Stat(b.path(".terraform/providers")); err == nil {
			t.Error("init has installed a provider that is served")
		}
		b.plan(box)
		s.Close()
		b.journal()

		s, box = b.accelerate(t.Context())
		b.plan(box)
		_, err := b.cli.Show(t.Context(), box, b.command("plan").PlanFile)
		must(t, err)
		b.awaitEvent("exit") // The engine's end is enough.
		s.Close()
		same(t, "the processes", [][]string{{"start", "configure", "validate-resource", "exit"}}, slices.Collect(maps.Values(b.journal())))
		same(t, "the crashes", nil, s.Crashes())
	})
}

func TestACrashIsReported(t *testing.T) {
	onBothEngines(t, func(t *testing.T, b *bench) {
		b.use("six")
		b.write("main.tf", sixProvider+file("six_file", "a", "crash"))
		s, box := b.accelerate(t.Context())
		b.init(box)
		b.plan(box)
		if err := b.apply(t.Context(), box); err == nil || !strings.Contains(err.Error(), "Plugin did not respond") {
			t.Errorf("the apply's error is %v", err)
		}
		if crashes := s.Crashes(); len(crashes) != 1 || !strings.Contains(crashes[0], provider6.Address+" crashed: exit status 2\npanic: six was told to crash") {
			t.Errorf("the crashes are %q", crashes)
		}
	})
}

func TestAProviderThatCannotStartIsLeftToTheEngine(t *testing.T) {
	onBothEngines(t, func(t *testing.T, b *bench) {
		b.use("six", "random")
		b.setenv("SIX_BROKEN", "true")
		b.write("main.tf", sixProvider+file("six_file", "a", "1"))
		s := b.session(t.Context())
		if skipped := s.Skipped(); len(skipped) != 1 || !strings.Contains(fmt.Sprint(skipped[provider6.Address]), "six is broken") {
			t.Errorf("skipped: %v", skipped)
		}
		box := b.box.With(s.Env())
		b.init(box)
		if _, err := b.cli.Plan(t.Context(), box, b.command("plan")); err == nil || !strings.Contains(err.Error(), "Unrecognized remote plugin message") {
			t.Errorf("the plan's error is %v", err)
		}
	})
}

// hang starts an apply, and returns once the provider waits in the middle of it.
func (b *bench) hang(ctx context.Context) (closeSession func(), result <-chan error) {
	b.t.Helper()
	b.use("six")
	// Terraform cancels its calls if, after a second, it takes the provider for dead.
	b.write("main.tf", sixProvider+`
resource "terraform_data" "wait" {
  provisioner "local-exec" { command = "sleep 1.5" }
}
resource "six_file" "a" {
  path       = "a.txt"
  content    = "hang"
  depends_on = [terraform_data.wait]
}`)
	s, box := b.accelerate(ctx)
	b.init(box)
	b.plan(box)
	done := make(chan error, 1)
	go func() { done <- b.apply(ctx, box) }()
	b.awaitEvent("hang")
	return s.Close, done
}

func TestAnInterruptLetsTheProviderFinish(t *testing.T) {
	onBothEngines(t, func(t *testing.T, b *bench) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		_, result := b.hang(ctx)
		interrupt()
		<-result
		b.awaitEvent("stop")
		if !strings.Contains(b.read(stateFile), "a.txt") {
			t.Errorf("the state lacks the resource:\n%s", b.read(stateFile))
		}
	})
}

func TestCloseEndsABusyProvider(t *testing.T) {
	onBothEngines(t, func(t *testing.T, b *bench) {
		closeSession, result := b.hang(t.Context())
		closeSession()
		for pid := range b.journal() {
			same(t, "process "+pid+" is gone", true, gone(pid))
		}
		if <-result == nil {
			t.Error("the apply succeeded")
		}
	})
}

func TestAFunctionsProcessDoesNotLastAsLongAsTheEngine(t *testing.T) {
	onBothEngines(t, func(t *testing.T, b *bench) {
		b.use("six")
		b.write("main.tf", sixProvider+`
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo ${provider::six::upper(self.id)} >waiting; until [ -e go ]; do sleep 0.1; done" }
}`)
		_, box := b.accelerate(t.Context())
		b.init(box)
		b.plan(box)
		result := make(chan error, 1)
		go func() { result <- b.apply(t.Context(), box) }()
		b.await("the provisioner", func() bool { return b.read("waiting") != "" })
		for pid, events := range b.journal() {
			if !slices.Contains(events, "configure") {
				b.await("the end of "+pid, func() bool { return gone(pid) })
			}
		}
		b.write("go", "")
		must(t, <-result)
	})
}

func TestLargeRepliesAndOutput(t *testing.T) {
	const size = 24 << 20
	onBothEngines(t, func(t *testing.T, b *bench) {
		b.use("six")
		b.write("main.tf", sixProvider+file("six_file", "a", "print")+fmt.Sprintf(`
ephemeral "six_text" "large" {
  size = %d
  lifecycle {
    postcondition {
      condition     = md5(self.text) == "%x"
      error_message = "The text is damaged."
    }
  }
}`, size, md5.Sum([]byte(strings.Repeat("x", size))))) //nolint:gosec // As above.
		_, box := b.accelerate(t.Context())
		b.init(box)
		b.plan(box)
		must(t, b.apply(t.Context(), box))
		same(t, "the file", "print", b.read("a.txt"))
	})
}

func TestAProvisionerCanRunAnEngine(t *testing.T) {
	onBothEngines(t, func(t *testing.T, b *bench) {
		b.use("six")
		b.box = b.box.Reading(b.program)
		b.write("inner/providers.tf", b.read("providers.tf"))
		b.write("inner/main.tf", sixProvider+file("six_extra", "b", "inner"))
		b.write("main.tf", sixProvider+file("six_file", "a", "outer")+fmt.Sprintf(`
resource "terraform_data" "inner" {
  provisioner "local-exec" {
    working_dir = "inner"
    environment = { SIX_EXTRA = "true" }
    command     = "%[1]s init && %[1]s apply -auto-approve"
  }
}`, b.program))
		_, box := b.accelerate(t.Context())
		b.init(box)
		b.plan(box)
		must(t, b.apply(t.Context(), box))
		same(t, "the files", []string{"outer", "inner"}, []string{b.read("a.txt"), b.read("inner/b.txt")})
	})
}
