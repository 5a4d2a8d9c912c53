package sandbox

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestPathRules(t *testing.T) {
	needsSystemTools(t)
	if ABI() == 0 {
		t.Fatal("this kernel has no Landlock")
	}
	own, shown, listed, other := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	for _, dir := range []string{shown, listed, other} {
		if err := os.WriteFile(filepath.Join(dir, "f"), []byte("x"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	sb := New().Writing(own).Reading(shown, "/no/such/path").Listing(listed).
		With(map[string]string{"SHOWN": shown, "LISTED": listed, "OTHER": other, "PROVIDER": strconv.Itoa(os.Getpid())})

	for name, tc := range map[string]struct {
		script   string
		allowed  bool
		sinceABI int
	}{
		"write and run its own files":      {script: "mkdir d && echo true >d/s && chmod +x d/s && d/s >/dev/null", allowed: true},
		"move them between folders":        {script: "mkdir a b && touch a/f && ln a/f b/f", allowed: true, sinceABI: 2},
		"run git":                          {script: "git --version", allowed: true},
		"read what is shown":               {script: "cat $SHOWN/f", allowed: true},
		"list what is listed":              {script: "ls $LISTED", allowed: true},
		"signal its own processes":         {script: "sleep 60 & kill $!", allowed: true},
		"write what is shown":              {script: "echo y >>$SHOWN/f"},
		"read what is listed":              {script: "cat $LISTED/f"},
		"read another folder":              {script: "cat $OTHER/f"},
		"list another folder":              {script: "ls $OTHER"},
		"read through a symbolic link":     {script: "ln -s $OTHER/f soft; cat soft"},
		"read through a hard link":         {script: "ln $OTHER/f hard"},
		"remove a file in another folder":  {script: "rm $OTHER/f"},
		"read the provider's secrets":      {script: "cat /proc/$PROVIDER/environ"},
		"read a command line":              {script: "cat /proc/$PROVIDER/cmdline"},
		"read through the provider's root": {script: "cat /proc/$PROVIDER/root/$OTHER/f"},
		"make a device":                    {script: "mknod null c 1 3"},
		"signal the provider":              {script: "kill -0 $PROVIDER", sinceABI: 6},
		"signal its launcher":              {script: "kill -0 $PPID", sinceABI: 6},
	} {
		t.Run(name, func(t *testing.T) {
			cmd, err := sb.Command(t.Context(), own, "sh", "-c", tc.script)
			if err != nil {
				t.Fatal(err)
			}
			// If the kernel's Landlock is older than sinceABI, the outcome is the opposite.
			want := tc.allowed == (ABI() >= tc.sinceABI)
			if out, err := cmd.CombinedOutput(); (err == nil) != want {
				t.Errorf("allowed = %t, want %t: %s", err == nil, want, out)
			}
		})
	}
}

func TestOnlyItsOwnSocketsCanBeReached(t *testing.T) {
	needsSystemTools(t)
	own, other := t.TempDir(), t.TempDir()
	for dir, want := range map[string]bool{own: true, other: ABI() < 9} {
		socket := filepath.Join(dir, "s")
		listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		self, err := os.Executable()
		if err != nil {
			t.Fatal(err)
		}
		cmd, err := New().Writing(own).With(map[string]string{"DIAL": socket}).Command(t.Context(), own, self)
		if err != nil {
			t.Fatal(err)
		}
		if out, err := cmd.CombinedOutput(); (err == nil) != want {
			t.Errorf("connected to %s = %t, want %t: %s", socket, err == nil, want, out)
		}
	}
}

func TestMain(m *testing.M) {
	if socket := os.Getenv("DIAL"); socket != "" {
		if _, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket}); err != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func TestAConfinedCommandSeesNothingOfTheLauncher(t *testing.T) {
	needsSystemTools(t)
	cmd, err := New().With(map[string]string{"A": "sandbox"}).Command(t.Context(), "/", "env")
	if err != nil {
		t.Fatal(err)
	}
	cmd.Env = append(cmd.Env, "A=caller")
	out, err := cmd.Output()
	if env := string(out); err != nil || strings.Contains(env, envOwn) || strings.Contains(env, "A=caller") || !strings.Contains(env, "A=sandbox") {
		t.Errorf("environment = %q, %v", env, err)
	}
}

func TestExposing(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	sb := Sandbox{}.Reading(link)
	for path, want := range map[string]string{dir: link, dir + "/a/b": link, dir + "x": "", filepath.Dir(dir): ""} {
		if got := sb.RuleFor(path); got != want {
			t.Errorf("Exposing(%s) = %q, want %q", path, got, want)
		}
	}
}
