package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/shakedown-k8s/shakedown/internal/atomicfile"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
)

const (
	// eachContext in a --report path asks for a file for each cluster.
	eachContext = "{context}"
	// clustersAtOnce bounds the memory of a run.
	clustersAtOnce = 8
)

// worstFirst orders exit statuses: a known blocker says more than a cluster that could not be judged.
var worstFirst = []int{statusBlocked, statusError, statusUnknown, statusGo}

func (a *app) checkFleet(ctx context.Context, f *checkFlags, g *gate) error {
	if err := f.prepareFleet(); err != nil {
		return err
	}
	f.options.Namespace = *f.source.kube.Namespace
	e, err := a.engine(ctx, f.options)
	if err != nil {
		return err
	}
	fleet, err := promptly(ctx, func() (*render.Fleet, error) { return judgeFleet(ctx, e, f), context.Cause(ctx) })
	if err != nil {
		return err
	}
	for _, member := range fleet.Clusters {
		status := statusError
		if member.Report != nil {
			status = f.output.status(member.Report)
		}
		if slices.Index(worstFirst, status) < slices.Index(worstFirst, a.status) {
			a.status = status
		}
	}
	return a.conclude(ctx, g, func(w io.Writer) error { return f.output.writeFleet(w, fleet) })
}

func (f *checkFlags) prepareFleet() error {
	kube := f.source.kube
	switch {
	case len(f.source.from)+len(f.source.assumeEmpty) > 0 || *kube.Context+*kube.APIServer+*kube.ClusterName != "":
		return errors.New("--contexts names the clusters, so it can't go with --from, --context, --cluster or --server")
	case slices.Contains(f.contexts, "") ||
		len(slices.Compact(slices.Sorted(slices.Values(f.contexts)))) < len(f.contexts):
		return errors.New("--contexts: a name is empty or repeated")
	}
	if err := f.output.prepare(inputs(&f.source, f.options)); err != nil {
		return err
	}
	for _, file := range append(f.output.files, reportFile{format: f.output.main}) {
		if file.format.WriteFleet == nil && !strings.Contains(file.path, eachContext) {
			return fmt.Errorf("a %s report holds one cluster; use --report %[1]s=%s.%[1]s", file.format.Name, eachContext)
		}
	}
	return nil
}

func judgeFleet(ctx context.Context, e *engine.Engine, f *checkFlags) *render.Fleet {
	members := make([]render.Member, len(f.contexts))
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	for i, name := range f.contexts {
		*f.source.kube.Context, members[i].Context = name, name
		cluster, err := f.source.cluster()
		group.Go(func() error {
			if err == nil {
				members[i].Report, err = e.Run(ctx, cluster.Read)
			}
			if err != nil {
				members[i].Error = err.Error()
			} else {
				render.NameContext(name, members[i].Report.Findings)
			}
			return nil // One cluster's failure is no reason to stop the others.
		})
	}
	_ = group.Wait()
	return render.NewFleet(members)
}

func (f *outputFlags) writeFleet(w io.Writer, fleet *render.Fleet) error {
	var failures []error
	for _, file := range f.files {
		if !strings.Contains(file.path, eachContext) {
			failures = append(failures,
				atomicfile.Write(file.path, 0o644, func(w io.Writer) error { return file.format.WriteFleet(w, fleet, f.style(w)) }))
			continue
		}
		for _, member := range fleet.Clusters {
			if member.Report != nil { // Escaped, an EKS context's slashes and colons make a file name.
				path := strings.ReplaceAll(file.path, eachContext, url.QueryEscape(member.Context))
				failures = append(failures, f.save(reportFile{file.format, path}, member.Report))
			}
		}
	}
	return errors.Join(append(failures, f.main.WriteFleet(w, fleet, f.style(w)))...)
}
