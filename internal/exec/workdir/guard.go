package workdir

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// The pause between two looks at the volume is the time in which a writer of fastestWriter bytes
	// a second could use up a run's limit, within these bounds.
	minPause, maxPause = 10 * time.Millisecond, 250 * time.Millisecond
	fastestWriter      = 8 << 30

	// measureEvery is how often a long run is measured although the free space has not fallen. Its
	// writes may be hidden by what others delete.
	measureEvery = 10 * time.Second

	// Runs are measured whenever one part in measureSteps of a run's limit has been written.
	measureSteps = 8
)

// A Guard keeps any one run from taking the disk from the others. It needs no privileges or quotas.
//
// While there are runs, it polls the volume's free space, which costs one system call. It measures
// the runs only when that space has fallen, or when a run is long, so a routine check is not measured.
type Guard struct {
	limits Limits
	meter  Meter
	idle   *idleFolders
	usage  *Usage

	// measuring is held during a measurement. It protects idle, and the measured fields of a Watch.
	measuring sync.Mutex

	mu      sync.Mutex
	watches map[*Watch]struct{}
	polling bool
	judged  *sync.Cond

	// volume is the last reading, and taken is the sum of the falls in its free space since the runs
	// were last measured. allowance is what Limits.WorkDirBytes left free at that measurement.
	volume    Volume
	taken     Space
	allowance int64
}

// NewGuard returns a Guard for the Folders of a Pool, which is in workDir.
func NewGuard[T any](workDir string, pool *Pool[T], limits Limits, meter Meter) *Guard {
	g := &Guard{limits: limits, meter: meter, usage: &pool.Usage, watches: map[*Watch]struct{}{}, allowance: unlimited}
	g.judged = sync.NewCond(&g.mu)
	g.idle = &idleFolders{workDir: workDir, pool: pool, meter: meter}
	if limits.WorkDirBytes > 0 {
		// The work folder may be nearly full from before a restart, so the first look measures it.
		g.allowance, g.taken = limits.WorkDirBytes, Space{Files: maxRunFiles}
	}
	return g
}

// A Watch is a Guard's view of one run.
type Watch struct {
	guard     *Guard
	folder    Folder
	interrupt func()

	// hostPaths means that the run can write to the volume outside its folder. freeAtStart is the
	// volume's free bytes when the run began.
	hostPaths   bool
	freeAtStart int64
	maxFileSize int64

	// These are protected by Guard.mu. Unjudged counts the measurements that include the run and have
	// yet to end. End waits for them, so that none can hit the folder's next run.
	measuredAt time.Time
	unjudged   int

	// held has the run's folders in the shared provider store, and whether the run has added each. It
	// is protected by Guard.mu too.
	held map[string]bool

	// used is the last measurement. Exceeded and limit are set when the run is stopped, and it is then
	// killed if it passes the ceiling.
	exceeded             error
	used, limit, ceiling Space
}

// Watch watches a run until End is called. If the run passes its limit, the Guard calls interrupt.
func (g *Guard) Watch(folder Folder, config *run.Config, interrupt func()) *Watch {
	w := &Watch{guard: g, folder: folder, interrupt: interrupt, measuredAt: time.Now(), held: map[string]bool{}}
	for _, p := range config.HostPaths {
		w.hostPaths = w.hostPaths || p.Writable && g.meter.SameVolume(p.Path)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	limit := g.read()
	w.freeAtStart = g.volume.Free.Bytes
	// One system call can make a file of any size, which no polling would see in time. The kernel's
	// limit is above the Guard's limit, so that the Guard sees such a file, and it always admits a state.
	w.maxFileSize = max(limit.Bytes+limit.Bytes/2, maxRead)
	g.watches[w] = struct{}{}
	if !g.polling {
		g.polling = true
		go g.poll(pauseFor(limit))
	}
	return w
}

// Limit returns a copy of the run's sandbox, whose processes the Guard can find.
func (w *Watch) Limit(sb sandbox.Sandbox) sandbox.Sandbox {
	sb.Owner, sb.MaxFileSize = string(w.folder), w.maxFileSize
	return sb
}

// End ends the watch. If the run has passed its limit, End returns an error that says so, and the
// caller must discard the folder.
func (w *Watch) End() error {
	g := w.guard
	g.look() // A quick writer may have come and gone since the last look.
	g.mu.Lock()
	for w.unjudged > 0 {
		g.judged.Wait()
	}
	delete(g.watches, w)
	g.mu.Unlock()
	if w.exceeded != nil {
		w.removeAdded()
	}
	return w.exceeded
}

func pauseFor(limit Space) time.Duration {
	seconds := min(float64(limit.Bytes)/fastestWriter, maxPause.Seconds())
	return max(time.Duration(seconds*float64(time.Second)), minPause)
}

// poll looks at the volume until there are no more runs.
func (g *Guard) poll(pause time.Duration) {
	for polling := true; polling; {
		time.Sleep(pause)
		pause = pauseFor(g.look())
		g.mu.Lock()
		polling = len(g.watches) > 0
		g.polling = polling
		g.mu.Unlock()
	}
}

// read reads the volume's free space, and returns the limit that a new run would have. The caller
// holds mu.
func (g *Guard) read() Space {
	v, err := g.meter.Volume()
	if err != nil {
		// The fixed limits still hold, since long runs are measured in any case.
		v = Volume{Free: Space{unlimited, unlimited}}
	}
	g.taken, g.volume = g.taken.plus(g.volume.Free.minus(v.Free)).atMost(Space{unlimited, unlimited}), v
	return g.limits.forRun(Space{}, within(v, g.allowance-g.taken.Bytes))
}

// within returns a volume that has no more free bytes than the allowance.
func within(v Volume, allowance int64) Volume {
	withheld := max(0, v.Free.Bytes-max(0, allowance))
	v.Free.Bytes, v.Reserve = v.Free.Bytes-withheld, max(0, v.Reserve-withheld)
	return v
}

// look reads the volume, and measures the runs if that is due. It returns what read does.
func (g *Guard) look() Space {
	g.mu.Lock()
	limit := g.read()
	due := g.taken.exceeds(limit.over(measureSteps))
	for w := range g.watches {
		due = due || time.Since(w.measuredAt) >= measureEvery
	}
	if !due {
		g.mu.Unlock()
		return limit
	}
	g.taken = Space{}
	watches := slices.Collect(maps.Keys(g.watches))
	for _, w := range watches {
		w.measuredAt = time.Now()
		w.unjudged++
	}
	g.mu.Unlock()

	g.measure(watches)

	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range watches {
		w.unjudged--
	}
	g.judged.Broadcast()
	return limit
}

// measure measures the runs, makes room if it is short, and stops those that have passed their limit.
func (g *Guard) measure(watches []*Watch) {
	g.measuring.Lock()
	defer g.measuring.Unlock()
	g.mu.Lock()
	volume := g.volume
	g.mu.Unlock()

	processes := g.meter.Processes()
	samples := make([]sample, len(watches))
	var total, largest Space
	for i, w := range watches {
		samples[i] = w.sample(processes[w.folder], volume)
		total, largest = total.plus(samples[i].inFolder), largest.atLeast(samples[i].used)
	}
	if g.limits.WorkDirBytes > 0 {
		allowance := g.limits.WorkDirBytes - total.Bytes - g.idle.usedBesides(watches).Bytes
		volume = within(volume, allowance)
		g.mu.Lock()
		g.allowance = allowance
		g.mu.Unlock()
	}
	if g.limits.fixed().exceeds(g.limits.forRun(Space{}, volume)) {
		volume.Free = g.evictProviders(g.idle.evict(volume.Free, largest), largest)
	}
	for i, w := range watches {
		w.judge(samples[i], largest, volume)
	}
}

// A sample is one measurement of a run. Used is inFolder and inStore together, or more if the run
// wrote to hostPaths.
type sample struct {
	used, inFolder, inStore Space
}

func (w *Watch) sample(processes Processes, v Volume) sample {
	if processes == nil {
		processes = sandbox.Processes{}
	}
	s := sample{inFolder: w.guard.meter.Used(string(w.folder), processes.DeletedFiles()), inStore: w.usedInStore()}
	s.used = s.inFolder.plus(s.inStore)
	if w.hostPaths {
		// Runs share hostPaths, so a file there does not show who wrote it. A run can have taken no more
		// than it wrote, and no more than the volume has lost.
		s.used.Bytes = max(s.used.Bytes, min(processes.Written(), w.freeAtStart-v.Free.Bytes))
	}
	return s
}

// judge stops a run that grows beyond its limit. Largest is the most that any run holds.
func (w *Watch) judge(s sample, largest Space, v Volume) {
	g := w.guard
	grown := s.used.exceeds(w.used)
	w.used = s.used
	if w.exceeded != nil {
		w.restrain(grown)
		return
	}
	// If a quick writer has left no room, the much smaller runs beside it are not to blame.
	limit := g.limits.forRun(s.used, v).atLeast(largest.over(4)).atMost(g.limits.fixed())
	if !grown || !s.used.exceeds(limit) {
		return
	}
	w.limit, w.exceeded = limit, g.limits.exceeded(s.used, limit)
	if s.inFolder.Bytes+s.inStore.Bytes < s.used.Bytes/2 && s.used.Bytes > limit.Bytes {
		w.exceeded = exceededInHostPaths(limit)
	}
	w.interrupt()
	w.kill(Processes.KillHelpers)
}

// restrain keeps a stopped run from growing during the minutes that its engine has for stopping.
func (w *Watch) restrain(grown bool) {
	if w.ceiling == (Space{}) {
		// This is the first measurement since the helpers died. The margin is for the engine's state.
		w.ceiling = w.used.plus(w.limit.over(4))
	}
	switch {
	case !grown:
	case w.used.exceeds(w.ceiling):
		w.kill(Processes.Kill)
	default:
		w.kill(Processes.KillHelpers)
	}
}

// kill lists the run's processes anew, since measuring may have taken a while.
func (w *Watch) kill(how func(Processes)) {
	processes := w.guard.meter.Processes()[w.folder]
	if processes != nil {
		how(processes)
	}
}
