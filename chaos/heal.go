package chaos

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"time"
)

const healTimeout = 4 * time.Minute

// ErrUnhealed marks faults that are still in the cluster, and in the journal.
var ErrUnhealed = errors.New("not healed")

// HealOptions configure Heal.
type HealOptions struct {
	// Faults has one value of each type that the journal may hold.
	Faults []Fault
	// Context, if set, leaves the faults of other contexts alone, and adds those in the cluster's own record.
	// That is the way to the faults of a run whose journal is lost.
	Context string
	// Kubeconfig, if set, replaces the one that the run used for an existing cluster.
	Kubeconfig string
	// Forget drops what can't be undone from the journal and the record, for one who has mended it by hand.
	Forget bool
	// Only, if set, chooses the clusters to heal.
	Only func(Target) bool
	// Gone tells whether a cluster no longer exists, so that its faults are dropped.
	Gone func(context.Context, Target) bool
	// Timeout bounds the retries for each journal. The default is four minutes.
	Timeout time.Duration
	// Progress gets a line for each fault.
	Progress io.Writer
}

// JournalledKind tells whether the journals in dir hold a fault in a kind cluster.
func JournalledKind(dir string) bool {
	entries, _ := readEntries(dir) // Heal reports a journal that can't be read.
	return slices.ContainsFunc(entries, func(e journalEntry) bool { return e.Target.Kind != "" })
}

// Heal undoes what dead runners left in the journals of dir, newest first, and returns how many faults that was.
// With a Context it goes on to the record in that cluster. What can't be undone stays where it was.
func Heal(ctx context.Context, dir string, options HealOptions) (int, error) {
	paths, err := journalPaths(dir)
	if err != nil {
		return 0, err
	}
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	var healed int
	var errs []error
	for _, path := range paths {
		journal, err := lockJournal(path)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		before := journal.Len()
		errs = append(errs, options.healJournal(ctx, journal), journal.Close())
		healed += before - journal.Len()
	}
	err = errors.Join(errs...)
	if options.Context == "" || errors.Is(err, ErrUnhealed) {
		return healed, err
	}
	recorded, recordErr := options.healRecord(ctx)
	return healed + recorded, errors.Join(err, recordErr)
}

func (o HealOptions) healJournal(ctx context.Context, journal *Journal) error {
	var chosen []journalEntry
	var errs []error
	for _, entry := range journal.entries() {
		if o.Context != "" && entry.Target.InCluster {
			entry.Target = Target{Context: o.Context, UID: entry.Target.UID}
		}
		if o.Kubeconfig != "" && entry.Target.Kind == "" {
			entry.Target.Kubeconfig = o.Kubeconfig
		}
		if o.Context != "" && entry.Target.Context != o.Context || o.Only != nil && !o.Only(entry.Target) {
			continue
		}
		if o.Gone != nil && o.Gone(ctx, entry.Target) {
			_, _ = fmt.Fprintf(o.Progress, "dropped: %s (%s is gone)\n", entry.Plan.Summary, entry.Target)
			errs = append(errs, journal.remove(entry.ID))
			continue
		}
		chosen = append(chosen, entry)
	}
	err := o.healEntries(ctx, chosen, func(entry journalEntry) error { return journal.remove(entry.ID) })
	return errors.Join(append(errs, err)...)
}

// healRecord undoes what the record in the context's cluster holds, once its run is known to be dead.
func (o HealOptions) healRecord(ctx context.Context) (healed int, err error) {
	c, err := open(Target{Kubeconfig: o.Kubeconfig, Context: o.Context})
	if err != nil {
		return 0, err
	}
	if c.Target.UID, err = c.uid(ctx); err != nil {
		return 0, fmt.Errorf("reach %s: %w", c.Target, err)
	}
	if object, _, err := readLease(ctx, leasesOf(c)); object == nil || err != nil {
		return 0, err
	}
	_, _ = fmt.Fprintf(o.Progress, "A run holds or held the cluster; making sure that it is over (up to %s)\n",
		leaseDuration)
	held, err := takeLease(ctx, c, "heal-"+newRunID(), true)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, held.release(context.WithoutCancel(ctx))) }()
	_, entries, err := readLease(ctx, held.api)
	if err != nil {
		return 0, err
	}
	for i := range entries {
		entries[i].Target = c.Target
		entries[i].fromCluster = true
	}
	err = o.healEntries(ctx, entries, func(journalEntry) error {
		healed++
		return nil
	})
	return healed, err
}

// healEntries calls done for each entry that it has undone, or has been told to forget.
func (o HealOptions) healEntries(ctx context.Context, entries []journalEntry, done func(journalEntry) error) error {
	healing, cancel := context.WithTimeout(ctx, cmp.Or(o.Timeout, healTimeout))
	defer cancel()
	left := slices.Clone(entries)
	var undos []undo
	var errs []error
	for _, entry := range entries {
		heal, err := o.revive(entry)
		if err != nil {
			errs = append(errs, fmt.Errorf("%w: %s: %w", ErrUnhealed, entry.Plan.Summary, err))
			continue
		}
		undos = append(undos, undo{entry.Plan, func(ctx context.Context) error {
			if err := heal(ctx); err != nil {
				return err
			}
			if err := strike(ctx, entry); err != nil {
				return err
			}
			_, _ = fmt.Fprintf(o.Progress, "undone: %s (%s)\n", printable(entry.Plan.Summary), entry.Target)
			left = slices.DeleteFunc(left, entry.is)
			return done(entry)
		}})
	}
	errs = append(errs, undoAll(healing, undos))
	if !o.Forget || ctx.Err() != nil {
		return errors.Join(errs...)
	}
	errs = nil
	for _, entry := range left {
		_, _ = fmt.Fprintf(o.Progress, "forgotten, not undone: %s (%s)\n", printable(entry.Plan.Summary), entry.Target)
		err := attempt(ctx, attemptTimeout, func(ctx context.Context) error { return strike(ctx, entry) })
		if entry.fromCluster {
			errs = append(errs, err) // A journal's entry may be forgotten just because its cluster is gone.
		}
		errs = append(errs, done(entry))
	}
	return errors.Join(errs...)
}

// printable keeps text from a cluster's record from being obeyed by a terminal.
func printable(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// strike takes the entry of a dead run out of its cluster's record.
func strike(ctx context.Context, entry journalEntry) error {
	if entry.Target.Kind != "" || entry.Run == "" && !entry.fromCluster {
		return nil
	}
	c, err := open(entry.Target)
	if err != nil {
		return err
	}
	return tidyLease(ctx, leasesOf(c), entry.Run, entry.is)
}

// revive rebuilds an entry's fault and connection.
func (o HealOptions) revive(entry journalEntry) (func(context.Context) error, error) {
	known := append([]Fault{&writesMap{}}, o.Faults...)
	i := slices.IndexFunc(known, func(f Fault) bool { return f.Kind() == entry.Kind })
	if i < 0 {
		return nil, fmt.Errorf("this program has no fault of kind %q", entry.Kind)
	}
	fault, _ := reflect.New(reflect.Indirect(reflect.ValueOf(known[i])).Type()).Interface().(Fault)
	if _, local := fault.(localUndo); local && entry.fromCluster {
		return nil, fmt.Errorf("its undo is a command of scenario %s, which the cluster doesn't keep: "+
			"run that yourself, and then heal again with --forget", entry.Scenario)
	}
	if entry.fromCluster && entry.Run == "" {
		return nil, errors.New("the record doesn't say which run made it")
	}
	if err := json.Unmarshal(entry.Fault, fault); err != nil {
		return nil, err
	}
	c, err := open(entry.Target)
	if err != nil {
		return nil, err
	}
	c.Run = entry.Run
	return func(ctx context.Context) error {
		if entry.Plan.ThroughAPI || entry.Plan.UsersOwn && c.Existing() {
			uid, err := c.uid(ctx)
			if err != nil {
				return err
			}
			if uid != entry.Target.UID {
				return fmt.Errorf("%s %w", entry.Target, errOtherCluster)
			}
		}
		return fault.Heal(ctx, c)
	}, nil
}

// A localUndo is a fault whose Heal runs a command of the user's. It is never revived from a cluster's record.
type localUndo interface{ UndoesWithACommand() }

var errOtherCluster = errors.New("now leads to another cluster")
