package fetch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/address"
)

const (
	// childArgument makes this program do one task, and nothing else.
	childArgument = "--internal-fetch"
	childGrace    = 2 * time.Second

	// maxTextBytes bounds a revision or a cause, either of which may repeat a ref.
	maxTextBytes = 2 * address.MaxAddressBytes
)

var errReply = errors.New("the process that fetches gave an answer that makes no sense; check the GIT_ variables")

// A task is a fetch or, with no Dst, a probe.
type task struct {
	Address address.Address `json:"address"`
	Access  Access          `json:"access"`
	Dst     string          `json:"dst,omitempty"`
	Scratch string          `json:"scratch"`

	// Refs are probed in place of a git address's own.
	Refs []string `json:"refs,omitempty"`
}

// An outcome has Revisions, one for each of its task's Refs, or else Fetched.
type outcome struct {
	Fetched

	Revisions []string `json:"revisions,omitempty"`
}

// A report is the only thing that the child process writes to its standard output.
type report struct {
	Outcome outcome `json:"outcome"`

	// Message is the message of the child's error, and is empty after a success. Cause is the key
	// in reportedCauses of the error that it wraps, if there is one.
	Message string `json:"message,omitempty"`
	Cause   string `json:"cause,omitempty"`
}

// reportedCauses are the errors that errors.Is still finds after they have crossed from the child
// process to its parent.
var reportedCauses = map[string]error{
	"checksum": errChecksum, "denied": errDenied, "notFound": errNotFound, "stalled": errStalled, "unreachable": errUnreachable,
}

func newReport(got outcome, err error) report {
	if err == nil {
		return report{Outcome: got}
	}
	r := report{Message: err.Error()}
	for name, cause := range reportedCauses {
		if errors.Is(err, cause) {
			r.Cause = name
		}
	}
	return r
}

// A worker carries out a task. It is runInSandbox, except in tests.
type worker func(context.Context, task) (outcome, error)

// As with the launcher, taking over here skips the start-up of most other packages.
func init() { //nolint:gochecknoinits // See above.
	if len(os.Args) != 2 || os.Args[1] != childArgument {
		return
	}
	if err := serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(in io.Reader, out io.Writer) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := hideMemory(); err != nil {
		return fmt.Errorf("cannot hide the keys from git: %w", err)
	}
	var t task
	if json.NewDecoder(in).Decode(&t) != nil {
		return errors.New("cannot read the task")
	}
	return json.NewEncoder(out).Encode(newReport(perform(ctx, t)))
}

// prepared returns the task with no more access than it needs, and with paths
// that mean the same in another folder.
func (t task) prepared() (task, error) {
	t.Access = t.Access.narrow(t.Address)
	var err error
	if t.Scratch, err = filepath.Abs(t.Scratch); err == nil && t.Dst != "" {
		t.Dst, err = filepath.Abs(t.Dst)
	}
	if err != nil {
		return t, diskCause(err)
	}
	return t, nil
}

// confined does a task in a child process, within walls. The task's variables
// reach it as data, and only git gets any as its environment.
func confined(ctx context.Context, t task) (outcome, error) {
	box := sandbox.New().Reading(t.Access.Readable...).Writing(t.Scratch)
	if box.Grace = childGrace; t.Dst != "" {
		box = box.Writing(t.Dst)
	}
	self, err := os.Executable()
	if err != nil {
		return outcome{}, fmt.Errorf("cannot find this program's executable: %w", err)
	}
	request, err := json.Marshal(t)
	if err != nil {
		return outcome{}, err
	}
	cmd, err := box.Command(ctx, t.Scratch, self, childArgument)
	if err != nil {
		return outcome{}, err
	}
	var stderr tail
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return outcome{}, fmt.Errorf("cannot start the process that fetches: %w", pathless(err))
	}
	var r report
	readErr := json.NewDecoder(io.LimitReader(stdout, maxReplyBytes)).Decode(&r)
	_ = stdout.Close()
	if err := cmd.Wait(); err != nil {
		line, _, _ := strings.Cut(string(stderr), "\n")
		return outcome{}, fmt.Errorf("the process that fetches ended early (%w): %.*s", err, maxCauseRunes, line)
	}
	if readErr != nil {
		return outcome{}, errReply
	}
	return r.checked(t)
}

// checked distrusts the child, in which GIT_ variables can run any code.
func (r report) checked(t task) (outcome, error) {
	if r.Message != "" {
		message := fmt.Sprintf("%.*s", maxTextBytes, strings.Map(blankControl, r.Message))
		return outcome{}, fetchError{message: message, cause: reportedCauses[r.Cause]}
	}
	odd := func(s string) bool { return len(s) > maxTextBytes || strings.ContainsFunc(s, unicode.IsControl) }
	if len(r.Outcome.Revisions) != len(t.Refs) || odd(r.Outcome.Revision) || slices.ContainsFunc(r.Outcome.Revisions, odd) {
		return outcome{}, errReply
	}
	return r.Outcome, nil
}

func blankControl(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
