package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
)

// The Lease is in the one namespace that every cluster has, and that no managed one keeps to itself.
const (
	leaseNamespace = metav1.NamespaceDefault
	leaseName      = "shakedown-chaos"
	// recordAnnotation holds a copy of the journal, so that one write changes both the holder and the record.
	recordAnnotation = "shakedown.dev/record"
	hostAnnotation   = "shakedown.dev/host"

	leaseDuration = 20 * time.Second
	renewEvery    = 3 * time.Second
	// A renewal that is older than this by our clock is too old even if the holder's clock is wrong.
	clockAllowance = 10 * time.Minute
)

// ErrBusy says that the cluster has another run, or the faults of one that died.
var ErrBusy = errors.New("the cluster is not free")

var errLeaseLost = errors.New("the run lost its Lease " + leaseNamespace + "/" + leaseName)

// A lease lets one run into an existing cluster, and keeps there the record of what that run has changed.
type lease struct {
	api coordinationclient.LeaseInterface
	run string
	// held ends once the Lease is released, or with errLeaseLost once it is found to be another's.
	held context.Context
	end  context.CancelCauseFunc
}

func leasesOf(c *Cluster) coordinationclient.LeaseInterface {
	return c.Client.CoordinationV1().Leases(leaseNamespace)
}

// takeLease gets the Lease if it is free or its holder is dead. Only a healer may take one whose record holds faults.
func takeLease(ctx context.Context, c *Cluster, run string, healer bool) (*lease, error) {
	l := &lease{api: leasesOf(c), run: run}
	object, err := l.api.Get(ctx, leaseName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		fresh := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: leaseName}}
		_, err = l.api.Create(ctx, l.signed(fresh), metav1.CreateOptions{})
	} else if err == nil {
		err = l.takeOver(ctx, object, healer)
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
		return nil, fmt.Errorf("%w: another run has just begun", ErrBusy)
	}
	if errors.Is(err, ErrBusy) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("take the Lease %s/%s: %w", leaseNamespace, leaseName, err)
	}
	l.held, l.end = context.WithCancelCause(context.Background())
	go l.renew()
	return l, nil
}

func (l *lease) takeOver(ctx context.Context, object *coordinationv1.Lease, healer bool) error {
	if err := l.awaitDeath(ctx, object); err != nil {
		return err
	}
	entries, err := recordOf(object)
	if err != nil {
		return err
	}
	if len(entries) > 0 && !healer {
		return fmt.Errorf("%w: a run that is over left faults in it (%s); run `chaos heal --context CONTEXT`",
			ErrBusy, strings.Join(summaries(entries), "; "))
	}
	_, err = l.api.Update(ctx, l.signed(object), metav1.UpdateOptions{})
	return err
}

// awaitDeath returns nil once the Lease has gone unrenewed for its whole duration. It times that itself,
// since the holder's clock may differ from ours.
func (l *lease) awaitDeath(ctx context.Context, seen *coordinationv1.Lease) error {
	holder := ptr.Deref(seen.Spec.HolderIdentity, "")
	renewed := seen.Spec.RenewTime
	if holder == "" || holder == l.run || renewed == nil || time.Since(renewed.Time) > clockAllowance {
		return nil
	}
	for began := time.Now(); time.Since(began) < leaseDuration; {
		if !sleep(ctx, time.Second) {
			return ctx.Err()
		}
		now, err := l.api.Get(ctx, leaseName, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if err != nil || now.ResourceVersion != seen.ResourceVersion {
			return fmt.Errorf("%w: run %s on %s is still alive; wait for it to end",
				ErrBusy, holder, seen.Annotations[hostAnnotation])
		}
	}
	return nil
}

func (l *lease) signed(object *coordinationv1.Lease) *coordinationv1.Lease {
	host, _ := os.Hostname() // It only helps a person to find the run.
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, hostAnnotation, host)
	object.Spec.HolderIdentity = &l.run
	object.Spec.LeaseDurationSeconds = new(int32(leaseDuration.Seconds()))
	object.Spec.RenewTime = new(metav1.NowMicro())
	return object
}

// renew outlasts an API server that is down: the Lease is lost only when another has taken it.
func (l *lease) renew() {
	for sleep(l.held, renewEvery) {
		err := attempt(l.held, renewEvery, func(ctx context.Context) error {
			return l.edit(ctx, func(entries []journalEntry) []journalEntry { return entries })
		})
		if errors.Is(err, errLeaseLost) {
			l.end(err)
		}
	}
}

// edit changes the record, and renews the Lease.
func (l *lease) edit(ctx context.Context, change func([]journalEntry) []journalEntry) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, entries, err := readLease(ctx, l.api)
		if err != nil {
			return err
		}
		if object == nil || ptr.Deref(object.Spec.HolderIdentity, "") != l.run {
			return errLeaseLost
		}
		return writeLease(ctx, l.api, l.signed(object), change(entries))
	})
}

// add leaves out the way to the cluster, which is of no use elsewhere. It also leaves out the user's own commands:
// they may hold secrets, and whoever can write a Lease must not be able to choose what a healer runs.
func (l *lease) add(ctx context.Context, entry journalEntry) error {
	entry.Target = Target{}
	if entry.Plan.UsersOwn {
		entry.Fault = nil
	}
	return l.edit(ctx, func(entries []journalEntry) []journalEntry { return append(entries, entry) })
}

// release deletes the Lease, or leaves it without a holder if its record still holds faults.
func (l *lease) release(ctx context.Context) error {
	l.end(nil)
	return attempt(ctx, attemptTimeout, func(ctx context.Context) error {
		return tidyLease(ctx, l.api, l.run, func(journalEntry) bool { return false })
	})
}

// tidyLease drops entries from the record, and lets go of the Lease if the given run, which is over, still holds it.
func tidyLease(
	ctx context.Context, api coordinationclient.LeaseInterface, endedRun string, drop func(journalEntry) bool,
) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, entries, err := readLease(ctx, api)
		if object == nil || err != nil {
			return err
		}
		if ptr.Deref(object.Spec.HolderIdentity, "") == endedRun {
			object.Spec.HolderIdentity = nil
		}
		entries = slices.DeleteFunc(entries, drop)
		if len(entries) > 0 || object.Spec.HolderIdentity != nil {
			return writeLease(ctx, api, object, entries)
		}
		unchanged := &metav1.Preconditions{ResourceVersion: &object.ResourceVersion}
		return api.Delete(ctx, leaseName, metav1.DeleteOptions{Preconditions: unchanged})
	})
}

// readLease returns nil where there is no Lease.
func readLease(
	ctx context.Context, api coordinationclient.LeaseInterface,
) (*coordinationv1.Lease, []journalEntry, error) {
	object, err := api.Get(ctx, leaseName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	entries, err := recordOf(object)
	return object, entries, err
}

func writeLease(
	ctx context.Context, api coordinationclient.LeaseInterface, object *coordinationv1.Lease, entries []journalEntry,
) error {
	record, err := json.Marshal(journalFile{SchemaVersion: journalVersion, Entries: entries})
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, recordAnnotation, string(record))
	_, err = api.Update(ctx, object, metav1.UpdateOptions{})
	return err
}

func recordOf(object *coordinationv1.Lease) ([]journalEntry, error) {
	text, found := object.Annotations[recordAnnotation]
	if !found {
		return nil, nil
	}
	var record journalFile
	if err := decodeVersioned([]byte(text), journalVersion, &record); err != nil {
		return nil, fmt.Errorf("read the record in Lease %s/%s: %w", leaseNamespace, leaseName, err)
	}
	return record.Entries, nil
}

func summaries(entries []journalEntry) []string {
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Plan.Summary)
	}
	return all
}

// A hold is the Lease of one cluster, shared by the experiments that write to one journal.
type hold struct {
	lease *lease
	users int
}

// Hold keeps other runs out of an existing cluster until release is called. An experiment does so by itself from its
// first change to its end; call Hold to keep the cluster between experiments too.
func (j *Journal) Hold(ctx context.Context, c *Cluster) (release func(context.Context) error, err error) {
	if err := (grants{}).check(ctx, c, EngineRights()); err != nil {
		return nil, err
	}
	_, release, err = j.hold(ctx, c)
	return release, err
}

func (j *Journal) hold(ctx context.Context, c *Cluster) (*lease, func(context.Context) error, error) {
	j.holding.Lock()
	defer j.holding.Unlock()
	h := j.holds[c.Target.UID]
	if h == nil {
		taken, err := takeLease(ctx, c, j.run, false)
		if err != nil {
			return nil, nil, err
		}
		h = &hold{lease: taken}
		j.holds[c.Target.UID] = h
	}
	h.users++
	return h.lease, func(ctx context.Context) error {
		j.holding.Lock()
		defer j.holding.Unlock()
		h.users--
		if h.users > 0 {
			return nil
		}
		delete(j.holds, c.Target.UID)
		return h.lease.release(ctx)
	}, nil
}

// stopRenewing makes this run look as dead as it is about to be.
func (j *Journal) stopRenewing() {
	j.holding.Lock()
	defer j.holding.Unlock()
	for _, h := range j.holds {
		h.lease.end(nil)
	}
}
