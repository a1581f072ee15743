package chaos

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
)

const journalVersion = 1

// A Journal keeps on disk the faults that are not yet healed. Each process has a file of its own,
// and holds a lock on it that the system drops when the process dies.
type Journal struct {
	path string
	lock *flock.Flock
	// run is the id that this process marks its changes with.
	run string

	mu     sync.Mutex
	file   journalFile
	lastID int

	holding sync.Mutex
	holds   map[string]*hold // By the cluster's UID.
}

type journalFile struct {
	SchemaVersion int            `json:"schemaVersion"`
	Entries       []journalEntry `json:"entries"`
}

type journalEntry struct {
	ID       int             `json:"id"`
	Time     time.Time       `json:"time"`
	Run      string          `json:"run,omitempty"`
	Scenario string          `json:"scenario"`
	Target   Target          `json:"target,omitzero"`
	Kind     string          `json:"kind"`
	Plan     Plan            `json:"plan"`
	Fault    json.RawMessage `json:"fault,omitempty"`

	// fromCluster marks one that was read from a Lease, which others can write too.
	fromCluster bool
}

// is tells whether two entries, from a journal or a cluster's record, are for the same fault.
func (e journalEntry) is(other journalEntry) bool { return e.Run == other.Run && e.ID == other.ID }

func newRunID() string { return strings.ToLower(rand.Text()[:8]) }

// DefaultJournalDir is SHAKEDOWN_JOURNAL, or shakedown/journal in the user's state folder.
// It doesn't depend on the working folder, so a heal finds it from anywhere.
func DefaultJournalDir() string {
	if dir := os.Getenv("SHAKEDOWN_JOURNAL"); dir != "" {
		return dir
	}
	if state := os.Getenv("XDG_STATE_HOME"); state != "" {
		return filepath.Join(state, "shakedown", "journal")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "state", "shakedown", "journal")
	}
	return filepath.Join(os.TempDir(), fmt.Sprintf("shakedown-journal-%d", os.Getuid()))
}

// OpenJournal starts an empty journal in dir.
func OpenJournal(dir string) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open journal: %w", err)
	}
	name := fmt.Sprintf("%s-%d.json", time.Now().UTC().Format("20060102T150405.000000000"), os.Getpid())
	return lockJournal(filepath.Join(dir, name))
}

var errJournalInUse = errors.New("its runner is still alive")

func lockJournal(path string) (*Journal, error) {
	j := &Journal{path: path, lock: flock.New(path + ".lock"), run: newRunID(), holds: map[string]*hold{}}
	locked, err := j.lock.TryLock()
	if err == nil && !locked {
		err = errJournalInUse
	}
	if err == nil {
		if err = readVersioned(path, journalVersion, &j.file); errors.Is(err, fs.ErrNotExist) {
			return j, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("journal %s: %w", path, errors.Join(err, j.lock.Unlock()))
	}
	return j, nil
}

// Close releases the journal. What it still holds stays on disk for [Heal].
func (j *Journal) Close() error {
	j.stopRenewing()
	err := j.lock.Unlock()
	if j.Len() == 0 {
		_ = os.Remove(j.lock.Path()) // A lock file left behind does no harm.
	}
	return err
}

// Len counts the faults that are not yet healed.
func (j *Journal) Len() int { return len(j.entries()) }

// Forget drops the entries of a cluster that has been deleted.
func (j *Journal) Forget(target Target) error {
	return j.drop(func(e journalEntry) bool { return e.Target == target })
}

func (j *Journal) entries() []journalEntry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.file.Entries)
}

func (j *Journal) add(entry journalEntry) (id int, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lastID++
	entry.ID = j.lastID
	return entry.ID, j.save(append(slices.Clone(j.file.Entries), entry))
}

func (j *Journal) remove(id int) error {
	return j.drop(func(e journalEntry) bool { return e.ID == id })
}

func (j *Journal) drop(match func(journalEntry) bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.save(slices.DeleteFunc(slices.Clone(j.file.Entries), match))
}

func (j *Journal) save(entries []journalEntry) error {
	file := journalFile{SchemaVersion: journalVersion, Entries: entries}
	data, err := json.MarshalIndent(file, "", " ")
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		err = atomicfile.WriteBytes(j.path, 0o600, append(data, '\n'))
	} else if err = os.Remove(j.path); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err == nil {
		j.file = file
	}
	return err
}

// journalPaths lists the journals in dir, newest first.
func journalPaths(dir string) ([]string, error) {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read journals: %w", err)
	}
	var paths []string
	for _, file := range slices.Backward(files) {
		if filepath.Ext(file.Name()) == ".json" {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths, nil
}

// readEntries returns what it could read of all journals, those of live runners too.
func readEntries(dir string) ([]journalEntry, error) {
	paths, err := journalPaths(dir)
	errs := []error{err}
	var entries []journalEntry
	for _, path := range paths {
		var file journalFile
		if err := readVersioned(path, journalVersion, &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, fmt.Errorf("journal %s: %w", path, err))
		}
		entries = append(entries, file.Entries...)
	}
	return entries, errors.Join(errs...)
}

// Unhealed describes the faults that the journals in dir hold for the target's cluster.
func Unhealed(dir string, target Target) ([]string, error) {
	entries, err := readEntries(dir)
	elsewhere := func(entry journalEntry) bool { return entry.Target.UID != target.UID }
	return summaries(slices.DeleteFunc(entries, elsewhere)), err
}
