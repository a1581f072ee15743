package suites

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/report"
	"github.com/shakedown-k8s/shakedown/internal/interrupt"
)

// ObserveOptions configure Observe.
type ObserveOptions struct {
	// File is a scenario file. Only its watches are used.
	File string
	// Command is ready to start, with its streams set.
	Command *exec.Cmd
	// Cluster is needed only if a watch reads one. Prometheus, if set, replaces the file's.
	Cluster    *chaos.Target
	Prometheus string

	Artifacts string
	Progress  io.Writer
}

const commandSucceeds = "the command succeeds"

// Observe runs a file's watches around a command, such as a real upgrade, and writes the reports. It changes nothing,
// and never kills the command: when ctx ends it asks the command to stop, and waits. The command starts only once every
// watch is good. An error means that it could not run; the verdict is in the timeline.
func Observe(ctx context.Context, o ObserveOptions) (chaos.Timeline, error) {
	progress := &progress{out: o.Progress}
	l, err := o.lookout(ctx, progress)
	if err != nil {
		return chaos.Timeline{}, err
	}
	if err := os.MkdirAll(o.Artifacts, 0o755); err != nil {
		return chaos.Timeline{}, fmt.Errorf("make the artifacts folder: %w", err)
	}
	var promises []string
	for _, watch := range l.file.Watch {
		promises = append(promises, watch.Name)
	}
	began := time.Now()
	saver := newSaver()
	l.experiment = chaos.Start(l.cluster, chaos.Options{
		Scenario: l.file.Name, Promises: append(promises, commandSucceeds),
		Progress: func(in chaos.Interval) {
			progress.interval(began, in)
			saver.poke()
		},
	})
	save := func(record chaos.Record) (chaos.Timeline, error) {
		record.Description = l.file.Description
		record.WatchOnly = true
		timeline := chaos.Timeline{Records: []chaos.Record{record}}
		return timeline, report.WriteAll(o.Artifacts, timeline)
	}
	if _, err := save(l.experiment.SoFar()); err != nil { // Better now than after hours of an upgrade.
		return chaos.Timeline{}, err
	}
	saver.start(l.experiment, func(record chaos.Record) { _, _ = save(record) }) // The last save reports an error.

	cause := l.start(ctx)
	if cause == nil {
		// The record has the command's failure, and the watches settle after it too.
		_ = l.experiment.Check(ctx, commandSucceeds, 0, func(ctx context.Context) error {
			return runToItsEnd(ctx, o.Command)
		})
		cause = l.settle(ctx)
	} else {
		progress.printf("The command was not started, since a watch was not good")
	}
	record := l.experiment.Finish(ctx, cause)
	saver.stop()
	return save(record)
}

func (o ObserveOptions) lookout(ctx context.Context, progress *progress) (*lookout, error) {
	scenario, err := loadFile(o.File)
	if err != nil {
		return nil, err
	}
	// Compiled again without the rest, it has only the needs of its watches.
	f := scenario.file
	f.Setup, f.Steps, f.Monitoring.Rules = nil, nil, nil
	f.needs = needs{}
	if _, err := compile(f); err != nil {
		return nil, err
	}
	flags := OwnAlerting{Prometheus: o.Prometheus}
	if err := errors.Join(flags.Validate(), o.Command.Err, f.checkInputs()); err != nil {
		return nil, err
	}
	if _, err := exec.LookPath(o.Command.Path); err != nil {
		return nil, err
	}
	if len(f.Watch) == 0 {
		return nil, fmt.Errorf("%s has nothing to watch", o.File)
	}
	if lack := f.lacksMonitoring(flags); lack != "" {
		return nil, fmt.Errorf("%s: %s", o.File, lack)
	}
	l := &lookout{file: f, cluster: &chaos.Cluster{}, watchOnly: true}
	if f.prometheus {
		if l.pipeline, err = f.ownPipeline(flags); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(f.Watch, func(w *watchSpec) bool { return w.AbortAfter > 0 }) {
		progress.printf("abortAfter is not used here: observe never stops your command")
	}
	if o.Cluster == nil {
		if i := slices.IndexFunc(f.Watch, (*watchSpec).needsCluster); i >= 0 {
			return nil, fmt.Errorf("the watch %q reads a cluster: name it with --context, "+
				"since the current one is never assumed", f.Watch[i].Name)
		}
		return l, nil
	}
	if current, err := clientcmd.NewDefaultClientConfigLoadingRules().Load(); err == nil &&
		current.CurrentContext != o.Cluster.Context {
		progress.printf("The watches read context %s, but the command's current context is %q",
			o.Cluster.Context, current.CurrentContext)
	}
	l.cluster, err = chaos.ConnectToWatch(*o.Cluster)
	if err != nil || !slices.ContainsFunc(f.Watch, (*watchSpec).needsCluster) {
		return l, err
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if err := apiServerAnswers(l.cluster)(ctx); err != nil {
		return nil, fmt.Errorf("reach %s: %w", o.Cluster, err)
	}
	return l, nil
}

// runToItsEnd names only the program, since its arguments may hold secrets.
func runToItsEnd(ctx context.Context, cmd *exec.Cmd) error {
	err := cmd.Start()
	if err == nil {
		// A terminal's Ctrl-C reaches the command by itself, and to many a tool a second signal means "stop at any cost".
		defer context.AfterFunc(ctx, func() {
			if !errors.Is(context.Cause(ctx), interrupt.ErrCtrlC) {
				_ = cmd.Process.Signal(syscall.SIGTERM) // It may have ended.
			}
		})()
		err = cmd.Wait()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(cmd.Path), err)
	}
	return nil
}
