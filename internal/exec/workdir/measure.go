package workdir

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
)

// Space is an amount of the two things that a volume can run out of.
type Space struct {
	Bytes, Files int64
}

func (s Space) plus(o Space) Space  { return Space{s.Bytes + o.Bytes, s.Files + o.Files} }
func (s Space) minus(o Space) Space { return Space{max(0, s.Bytes-o.Bytes), max(0, s.Files-o.Files)} }
func (s Space) over(n int64) Space  { return Space{s.Bytes / n, s.Files / n} }
func (s Space) atMost(o Space) Space {
	return Space{min(s.Bytes, o.Bytes), min(s.Files, o.Files)}
}

func (s Space) atLeast(o Space) Space {
	return Space{max(s.Bytes, o.Bytes), max(s.Files, o.Files)}
}

// exceeds reports whether s has more bytes or more files than o.
func (s Space) exceeds(o Space) bool { return s.Bytes > o.Bytes || s.Files > o.Files }

// A Volume describes the file system that holds the work folder.
type Volume struct {
	Free Space

	// Reserve is how many of the free bytes are better left alone. By default a kubelet evicts pods
	// once less than a tenth of the node's disk is free.
	Reserve int64
}

// Processes are the processes of one run. See sandbox.Processes.
type Processes interface {
	DeletedFiles() []fs.FileInfo
	Written() int64
	KillHelpers()
	Kill()
}

// A Meter measures the work folder.
type Meter interface {
	// Volume is cheap, and the other methods are not.
	Volume() (Volume, error)

	// Used returns the space that a folder takes, together with some deleted files.
	Used(dir string, deleted []fs.FileInfo) Space

	// Processes returns the processes that run in each Folder.
	Processes() map[Folder]Processes

	// SameVolume reports whether a path is on the work folder's volume.
	SameVolume(path string) bool
}

// unlimited stands for a limit that does not exist. Sums of it do not overflow.
const unlimited = 1 << 60

// maxDepth is how deeply a run may nest folders. Measuring keeps each level open.
const maxDepth = 500

// A DiskMeter is the Meter of the work folder at a path.
type DiskMeter string

// Volume implements Meter.
//
//nolint:unconvert,gosec // The fields' types differ between systems, and no volume overflows them.
func (m DiskMeter) Volume() (Volume, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(string(m), &stat); err != nil {
		return Volume{}, err
	}
	v := Volume{Reserve: int64(stat.Blocks) * int64(stat.Bsize) / 10, Free: Space{int64(stat.Bavail) * int64(stat.Bsize), int64(min(stat.Ffree, unlimited))}}
	// A file system that has no fixed size, or no fixed number of files, reports 0.
	if stat.Blocks == 0 {
		v.Free.Bytes = unlimited
	}
	if stat.Files == 0 {
		v.Free.Files = unlimited
	}
	return v, nil
}

// SameVolume implements Meter.
func (m DiskMeter) SameVolume(path string) bool {
	info, err := os.Stat(path)
	return err == nil && m.holds(info)
}

func (m DiskMeter) holds(file fs.FileInfo) bool {
	var own syscall.Stat_t
	stat, ok := file.Sys().(*syscall.Stat_t)
	return ok && syscall.Stat(string(m), &own) == nil && own.Dev == stat.Dev
}

// Processes implements Meter.
func (DiskMeter) Processes() map[Folder]Processes {
	byFolder := map[Folder]Processes{}
	for owner, processes := range sandbox.Running() {
		byFolder[Folder(owner)] = processes
	}
	return byFolder
}

// Used implements Meter. It stops counting above maxRunFiles, which bounds the time that it takes.
func (m DiskMeter) Used(dir string, deleted []fs.FileInfo) Space {
	t := tally{counted: map[uint64]bool{}}
	for _, file := range deleted {
		if m.holds(file) {
			t.add(file)
		}
	}
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		t.addFolder(root, 0)
	}
	return t.used
}

// A tally adds up the blocks that files really take. It skips what vanishes while it counts.
type tally struct {
	used Space

	// counted holds the inodes that can be reached in more than one way.
	counted map[uint64]bool
}

func (t *tally) add(file fs.FileInfo) {
	const blockSize = 512
	t.used.Files++
	stat, ok := file.Sys().(*syscall.Stat_t)
	if !ok || t.counted[stat.Ino] {
		return
	}
	if stat.Nlink != 1 && !file.IsDir() {
		t.counted[stat.Ino] = true
	}
	t.used.Bytes += stat.Blocks * blockSize
}

// addFolder works through open folders, so that it follows no link out of the folder, and no path
// is too long for it.
func (t *tally) addFolder(folder *os.Root, depth int) {
	if depth > maxDepth {
		t.used.Files += maxRunFiles
		return
	}
	listing, err := folder.Open(".")
	if err != nil {
		return
	}
	defer listing.Close()
	for err == nil && t.used.Files <= maxRunFiles {
		var names []string
		names, err = listing.Readdirnames(1024)
		for _, name := range names {
			t.addEntry(folder, name, depth)
		}
	}
}

func (t *tally) addEntry(folder *os.Root, name string, depth int) {
	info, err := folder.Lstat(name)
	if err != nil {
		return
	}
	t.add(info)
	if !info.IsDir() {
		return
	}
	// A run can write into a folder that it has made unreadable.
	if mode := info.Mode().Perm(); mode&0o500 != 0o500 {
		_ = folder.Chmod(name, mode|0o500)
	}
	// The final dot makes the call fail, and not block, if a pipe has taken the folder's place.
	if inner, err := folder.OpenRoot(name + "/."); err == nil {
		defer inner.Close()
		t.addFolder(inner, depth+1)
	}
}
